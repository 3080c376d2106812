import java.net.ServerSocket;

/** A service that keeps a catalog of so many MiB on its heap, and replaces a little of it with each request. */
public class Catalog {
    private static final int ENTRIES_A_MIB = 16;

    public static void main(String[] arguments) throws Exception {
        byte[][] entries = new byte[Integer.parseInt(arguments[0]) * ENTRIES_A_MIB][];
        for (int index = 0; index < entries.length; index++) {
            entries[index] = entry();
        }
        try (ServerSocket port = new ServerSocket(8080)) {
            for (int index = 0; ; index = (index + 1) % entries.length) {
                port.accept().close();
                entries[index] = entry();
            }
        }
    }

    private static byte[] entry() {
        return new byte[(1 << 20) / ENTRIES_A_MIB];
    }
}
