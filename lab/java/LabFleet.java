import java.io.FileReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** Many readers of partition 0, outside any group. Arguments: properties, topic, count, and the milliseconds between two leaked ones, or 0. */
public final class LabFleet {
    public static void main(String[] arguments) throws Exception {
        Properties properties = new Properties();
        properties.load(new FileReader(arguments[0], java.nio.charset.StandardCharsets.UTF_8));
        properties.remove("group.id");
        String name = properties.getProperty("client.id");
        long leakEvery = Long.parseLong(arguments[3]);
        List<KafkaConsumer<byte[], byte[]>> all = new ArrayList<>();
        for (int i = 0; i < Integer.parseInt(arguments[2]); i++) {
            properties.put("client.id", name + "-" + i);
            KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(properties);
            consumer.assign(List.of(new TopicPartition(arguments[1], 0)));
            all.add(consumer);
            if (leakEvery > 0) {
                while (consumer.poll(Duration.ofSeconds(1)).isEmpty()) {}
                Thread.sleep(leakEvery);
            } else {
                new Thread(() -> {
                    while (true) {
                        consumer.poll(Duration.ofSeconds(1));
                    }
                }).start();
            }
        }
    }
}
