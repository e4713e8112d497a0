import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;

/** ShopJava PORT THREADS: a shop in Tomcat, with one planted cause in each route. */
public class ShopJava extends HttpServlet {
    static final Object ledger = new Object();
    static final ReentrantLock stock = new ReentrantLock();
    static final Semaphore permits = new Semaphore(2);
    static final ExecutorService mailers = Executors.newFixedThreadPool(2);
    static final Object[] cache = new Object[400000];
    static volatile long total;

    static void price() {
        long sum = 0;
        for (long i = 0; i < 800000; i++) sum += i * i % 7 + i * i % 11 + i * i % 13; // line: price
        total = sum;
    }

    static void book() throws InterruptedException {
        synchronized (ledger) { // line: monitor
            Thread.sleep(5); // line: held
        } // line: exit
    }

    static void reserve() throws InterruptedException {
        stock.lock(); // line: reentrant
        try {
            Thread.sleep(5);
        } finally {
            stock.unlock(); // line: unlock
        }
    }

    static Object nap() throws InterruptedException {
        Thread.sleep(20); // line: nap
        return null;
    }

    static void query() throws InterruptedException {
        permits.acquire(); // line: semaphore
        nap();
        permits.release();
    }

    static void fillCache() {
        for (int i = 0; i < 40000; i++) cache[(int) (total++ % cache.length)] = new long[8]; // line: garbage
    }

    static void bookThenReserve() throws InterruptedException {
        synchronized (ledger) {
            Thread.sleep(100);
            reserve();
        }
    }

    static void reserveThenBook() throws InterruptedException {
        stock.lock();
        Thread.sleep(100);
        book();
        stock.unlock();
    }

    static void route(String path) throws Exception {
        switch (path) {
            case "/compute" -> price();
            case "/monitor" -> book();
            case "/reentrant" -> reserve();
            case "/nap" -> nap();
            case "/executor" -> mailers.submit(ShopJava::nap).get(); // line: executor
            case "/semaphore" -> query();
            case "/garbage" -> fillCache();
            case "/collect" -> System.gc(); // line: collect
            case "/forwards" -> bookThenReserve();
            case "/backwards" -> reserveThenBook();
            default -> {}
        }
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        try {
            route(request.getRequestURI());
        } catch (Exception failure) {
            throw new IOException(failure);
        }
        response.getWriter().write("ok");
    }

    public static void main(String[] arguments) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(Integer.parseInt(arguments[0]));
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().setProperty("maxThreads", arguments[1]);
        tomcat.getConnector().setProperty("minSpareThreads", "2");
        tomcat.getConnector().setProperty("maxKeepAliveRequests", "-1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "shop", new ShopJava());
        context.addServletMappingDecoded("/*", "shop");
        tomcat.start();
        tomcat.getServer().await();
    }
}
