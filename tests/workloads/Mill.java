import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Keeps the compiler and the collector busy for so many seconds, and prints the time of each of its methods. */
public class Mill {
    interface Shape {
        int area(int n);
    }

    static final Shape[] shapes = {n -> n * n, n -> n + 3, n -> n / 7, n -> n ^ 5};
    static final Object[] survivors = new Object[20000];
    static long sink;

    static void grind() {
        for (int i = 0; i < 100000; i++) sink += shapes[i & 3].area(i);
    }

    static void sift() {
        Map<String, List<Integer>> bins = new HashMap<>();
        for (int i = 0; i < 8000; i++) bins.computeIfAbsent("bin" + i % 97, key -> new ArrayList<>()).add(i);
        survivors[(int) (sink++ & 15)] = bins;
    }

    static void pack() {
        for (int i = 0; i < 2000; i++) survivors[16 + (int) (sink++ & 8191)] = String.format("%d:%s", i, sink).getBytes();
    }

    public static void main(String[] arguments) {
        System.out.println("ready");
        long grind = 0, sift = 0, pack = 0, rounds = 0;
        long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
        for (long start; (start = System.nanoTime()) < end; rounds++) {
            grind();
            long ground = System.nanoTime();
            sift();
            long sifted = System.nanoTime();
            pack();
            grind += ground - start;
            sift += sifted - ground;
            pack += System.nanoTime() - sifted;
        }
        System.out.printf("{\"grind\": %d, \"sift\": %d, \"pack\": %d, \"rounds\": %d}%n", grind, sift, pack, rounds);
    }
}
