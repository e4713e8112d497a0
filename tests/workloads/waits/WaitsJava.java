import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A contended monitor, held for 5 ms at a time. "server" prints its port, and each reply has the
 * seconds spent entering the monitor so far. "batch" says "ready", runs four threads after a line
 * of input, and prints the same figure.
 */
public class WaitsJava {
    private static final long HOLD_NS = 5_000_000;
    private static final Object MONITOR = new Object();
    private static final AtomicLong WAITED_NS = new AtomicLong();

    private static void contend() {
        long asked = System.nanoTime();
        synchronized (MONITOR) {
            long entered = System.nanoTime();
            WAITED_NS.addAndGet(entered - asked);
            while (System.nanoTime() - entered < HOLD_NS) {
                Thread.onSpinWait();
            }
        }
    }

    private static void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            contend();
            byte[] body = (WAITED_NS.get() / 1e9 + " ok\n").getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
        }
    }

    private static void serve() throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 128);
        server.createContext("/", WaitsJava::answer);
        server.setExecutor(Executors.newFixedThreadPool(12));
        server.start();
        System.out.println(server.getAddress().getPort());
    }

    private static void work() {
        for (int i = 0; i < 75; i++) {
            contend();
        }
    }

    private static void batch() throws IOException, InterruptedException {
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = new Thread(WaitsJava::work, "contender");
        }
        System.out.println("ready");
        System.in.read();
        for (Thread thread : threads) {
            thread.start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(WAITED_NS.get() / 1e9);
        System.in.read();
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        if (arguments[0].equals("server")) {
            serve();
        } else {
            batch();
        }
    }
}
