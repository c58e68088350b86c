import java.util.ArrayList;
import java.util.List;

/** Formats several nodes in one JVM. Arguments: config files, then "--", then StorageTool's own. */
public final class LabFormat {
    public static void main(String[] arguments) {
        List<String> all = List.of(arguments);
        int divider = all.indexOf("--");
        for (String config : all.subList(0, divider)) {
            List<String> command = new ArrayList<>(List.of("format", "--config", config));
            command.addAll(all.subList(divider + 1, all.size()));
            int status = kafka.tools.StorageTool.execute(command.toArray(new String[0]), System.out);
            if (status != 0) {
                System.exit(status);
            }
        }
        System.exit(0);
    }
}
