import java.io.BufferedReader;
import java.io.FileReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** Consumes a topic and obeys lines on standard input: block, stall PARTITION, pace PER_SECOND, resume, close. */
public final class LabConsumer implements ConsumerRebalanceListener {
    public static void main(String[] arguments) throws Exception {
        Properties properties = new Properties();
        properties.load(new FileReader(arguments[0], java.nio.charset.StandardCharsets.UTF_8));
        String topic = arguments[1];
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        try (KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(properties)) {
            consumer.subscribe(List.of(topic), new LabConsumer());
            boolean blocked = false;
            long nanosPerRecord = 0, busyUntil = System.nanoTime();
            while (true) {
                if (!blocked && !commands.ready()) {
                    int count = consumer.poll(Duration.ofMillis(100)).count();
                    // Making up for up to a tenth of a second keeps the pace on a busy machine.
                    busyUntil = Math.max(busyUntil, System.nanoTime() - 100_000_000) + count * nanosPerRecord;
                    TimeUnit.NANOSECONDS.sleep(busyUntil - System.nanoTime());
                    continue;
                }
                String[] command = commands.readLine().split(" ");
                switch (command[0]) {
                    case "block" -> blocked = true;
                    case "stall" -> consumer.pause(List.of(new TopicPartition(topic, Integer.parseInt(command[1]))));
                    case "pace" -> nanosPerRecord = 1_000_000_000L / Long.parseLong(command[1]);
                    case "resume" -> {
                        blocked = false;
                        consumer.resume(consumer.paused());
                    }
                    default -> {
                        return;
                    }
                }
            }
        }
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        System.out.println("lab: joined " + partitions);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}
}
