/** Usage: java StacksJava MS. Like stacks.c, for MS of wall time, in code that is compiled by then. */
public class StacksJava {
    static volatile int sink;

    static int hot(int seed) {
        for (int i = 0; i < 100000; i++) {
            seed = seed * 31 + (seed >>> 7) + i;
        }
        return seed;
    }

    static void outer(long ms) {
        for (long end = System.nanoTime() + ms * 1000000; System.nanoTime() < end; ) {
            sink = hot(sink);
        }
    }

    static void announce(String word) throws java.io.IOException {
        System.out.println(word);
        System.in.read();
    }

    public static void main(String[] arguments) throws java.io.IOException {
        outer(400);
        announce("ready");
        outer(Long.parseLong(arguments[0]));
        announce("done");
    }
}
