import java.util.concurrent.locks.ReentrantLock;

/** LocksJava book|transfer: three threads queue for a monitor, and three for a ReentrantLock. */
public class LocksJava {
    static final Object ledger = new Object();
    static final ReentrantLock stock = new ReentrantLock();

    static void nap(int ms) {
        try {
            Thread.sleep(ms);
        } catch (InterruptedException stopped) {
            Thread.currentThread().interrupt();
        }
    }

    static void book() {
        for (; ; nap(1)) {
            synchronized (ledger) { // line: lock
                nap(5); // line: held
            }
        }
    }

    static void reserve() {
        for (; ; nap(1)) {
            stock.lock(); // line: reentrant
            nap(5);
            stock.unlock();
        }
    }

    static void transfer() {
        for (; ; nap(1)) {
            stock.lock(); // line: debit
            nap(5);
            stock.unlock();
            nap(1);
            stock.lock(); // line: credit
            nap(5);
            stock.unlock();
        }
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = 0; i < 3; i++) {
            new Thread(LocksJava::book).start();
            new Thread(arguments[0].equals("book") ? LocksJava::reserve : LocksJava::transfer).start();
        }
        System.out.println("ready");
    }
}
