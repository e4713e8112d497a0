import java.util.stream.IntStream;

/** HotJava MS: computes for that long at each line of input, beside a sleeping thread. */
public class HotJava {
    static volatile long sum;

    static long mix(long i) {
        return i * i % 7 + i * i % 11 + i * i % 13; // line: inlined
    }

    static long heavy(int count) {
        long total = 0;
        for (long i = 0; i < count; i++) total += mix(i); // line: heavy
        return total;
    }

    static long gr\u00f6\u00dfe(int count) {
        long total = 0;
        for (long i = 0; i < count; i++) total += mix(i); // line: light
        return total;
    }

    static void outer() {
        sum += heavy(30000); // line: outer
        sum += IntStream.of(10000).mapToLong(HotJava::gr\u00f6\u00dfe).sum(); // line: callback
    }

    static void doze() {
        try {
            Thread.sleep(3600000); // line: doze
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }

    static void play(long ms) {
        for (long end = System.nanoTime() + ms * 1000000; System.nanoTime() < end; ) outer();
    }

    public static void main(String[] arguments) throws Exception {
        Thread dozer = new Thread(HotJava::doze);
        dozer.setDaemon(true);
        dozer.start();
        play(300);
        System.out.println("ready");
        while (System.in.read() >= 0) {
            play(Long.parseLong(arguments[0]));
            System.out.println("done");
        }
    }
}
