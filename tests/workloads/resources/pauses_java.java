/* Makes garbage and calls for three full collections, between two lines of its input. */
class pauses_java {
    static volatile Object sink;

    public static void main(String[] arguments) throws Exception {
        Object[] kept = new Object[200_000];

        System.out.println("ready");
        System.in.read();
        for (int i = 1; i <= 1_500_000; i++) {
            kept[i % kept.length] = new byte[16];
            sink = new byte[100];
            if (i % 500_000 == 0) {
                System.gc();
            }
        }
        System.out.println("done");
        System.in.read();
    }
}
