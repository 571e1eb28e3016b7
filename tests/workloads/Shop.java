// One thread blocks and another computes.
public class Shop {
    static volatile long sink;

    static void tally() {
        for (int i = 0; i < 100000; i++)
            sink += i;
    }

    static void take() throws Exception {
        System.out.println("ready");
        System.in.read();
    }

    public static void main(String[] arguments) throws Exception {
        tally();
        Thread worker = new Thread() {
            public void run() {
                while (true)
                    tally();
            }
        };
        worker.setDaemon(true);
        worker.start();
        take();
    }
}
