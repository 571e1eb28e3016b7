import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/** A service with idle pools, and threads that are stuck for good in the way that its argument names. */
public class Depot {
    static class Ledger {
        final Socket upstream;

        Ledger(Socket upstream) {
            this.upstream = upstream;
        }

        synchronized void post(CountDownLatch inside) throws IOException {
            inside.countDown();
            upstream.getOutputStream().write(1);
            upstream.getInputStream().read(); // line: holds the monitor
        }
    }

    static class Prices {
        static {
            try {
                Thread.sleep(Long.MAX_VALUE / 4);
            } catch (InterruptedException error) {
                throw new IllegalStateException(error);
            }
        }

        static void quote() {}
    }

    interface Job {
        void run() throws Exception;
    }

    static final List<Object> kept = new ArrayList<>();
    static volatile boolean warm;

    static Thread start(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        }, name);
        thread.start();
        return thread;
    }

    static void await(Thread thread, Thread.State state) {
        while (thread.getState() != state) Thread.yield();
    }

    static void queueOnMonitor(ServerSocket server) throws Exception {
        Ledger ledger = new Ledger(new Socket(server.getInetAddress(), server.getLocalPort()));
        Socket silent = server.accept();
        kept.add(silent);
        CountDownLatch inside = new CountDownLatch(1);
        start("ledger-posting-thread-0", () -> ledger.post(inside));
        silent.getInputStream().read();
        for (int i = 1; i < 4; i++)
            await(start("ledger-posting-thread-" + i, () -> ledger.post(inside)), Thread.State.BLOCKED);
    }

    static void transfer(Lock from, Lock to, CountDownLatch both) {
        from.lock();
        both.countDown();
        while (both.getCount() > 0) Thread.yield();
        to.lock(); // line: waits for the other lock
    }

    static void swap(Object from, Object to, CountDownLatch both) {
        synchronized (from) {
            both.countDown();
            while (both.getCount() > 0) Thread.yield();
            synchronized (to) {
                warm = true;
            }
        }
    }

    static void deadlock() {
        Lock a = new ReentrantLock(), b = new ReentrantLock();
        CountDownLatch both = new CountDownLatch(2);
        Thread first = start("transfer-to-savings", () -> transfer(a, b, both));
        Thread second = start("transfer-to-ch\u00e8que-\u20ac", () -> transfer(b, a, both));
        await(first, Thread.State.WAITING);
        await(second, Thread.State.WAITING);
    }

    static void deadlockOnMonitors() {
        Object a = new Object(), b = new Object();
        CountDownLatch both = new CountDownLatch(2);
        Thread first = start("swap-forth", () -> swap(a, b, both));
        Thread second = start("swap-back", () -> swap(b, a, both));
        await(first, Thread.State.BLOCKED);
        await(second, Thread.State.BLOCKED);
    }

    static void quote() {
        Prices.quote(); // line: needs the class
    }

    static void queueOnClass() {
        await(start("loader", Depot::quote), Thread.State.TIMED_WAITING);
        for (int i = 0; i < 3; i++) start("quoter-" + i, Depot::quote);
    }

    static void inner(long millis) throws InterruptedException {
        Thread.sleep(millis);
    }

    static void middle(long millis) throws InterruptedException {
        inner(millis);
    }

    static void outer(long millis) throws InterruptedException {
        middle(millis);
    }

    /** With -Xbatch, the last call runs compiled code in which the other two methods are inlined. */
    static void sleepInCompiledCode() {
        Thread thread = start("compiled-sleeper", () -> {
            for (int i = 0; i < 3000; i++) outer(0);
            warm = true;
            outer(Long.MAX_VALUE / 4);
        });
        while (!warm) Thread.yield();
        await(thread, Thread.State.TIMED_WAITING);
    }

    static void startIdlePools() throws Exception {
        ExecutorService[] pools = {
            Executors.newFixedThreadPool(2), Executors.newCachedThreadPool(), new ForkJoinPool(2)};
        for (ExecutorService pool : pools) {
            pool.submit(() -> {}).get();
            kept.add(pool);
        }
        Executors.newScheduledThreadPool(1).schedule(() -> {}, 1, TimeUnit.DAYS);
        kept.add(new java.util.Timer());
    }

    public static void main(String[] arguments) throws Exception {
        ServerSocket server = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
        startIdlePools();
        for (String argument : arguments) {
            if (argument.equals("monitor")) queueOnMonitor(server);
            if (argument.equals("deadlock")) deadlock();
            if (argument.equals("monitors")) deadlockOnMonitors();
            if (argument.equals("class")) queueOnClass();
            if (argument.equals("compiled")) sleepInCompiledCode();
            if (argument.equals("virtual")) {
                Runnable nothing = () -> {};
                ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, nothing)).join();
            }
        }
        System.out.println("ready");
        server.accept();
    }
}
