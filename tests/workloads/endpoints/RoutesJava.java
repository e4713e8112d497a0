import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;

/** A server whose routes have known costs. It prints its port. */
public class RoutesJava {
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    static volatile int sink;

    static void burn(int ms) {
        long end = THREADS.getCurrentThreadCpuTime() + ms * 1000000L;
        while (THREADS.getCurrentThreadCpuTime() < end) {
            for (int i = 0; i < 1000; i++) sink += i;
        }
    }

    static void light() { burn(3); }

    static void medium() { burn(6); }

    static void heavy() { burn(12); }

    static void nap() { java.util.concurrent.locks.LockSupport.parkNanos(10_000_000); }

    static void route(HttpServer server, String path, Runnable work) {
        server.createContext(path, exchange -> {
            work.run();
            exchange.sendResponseHeaders(200, 3);
            exchange.getResponseBody().write("ok\n".getBytes());
            exchange.close();
        });
    }

    public static void main(String[] arguments) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 128);
        route(server, "/light", RoutesJava::light);
        route(server, "/medium", RoutesJava::medium);
        route(server, "/heavy", RoutesJava::heavy);
        route(server, "/nap", RoutesJava::nap);
        server.setExecutor(Executors.newFixedThreadPool(4));
        server.start();
        System.out.println(server.getAddress().getPort());
    }
}
