import org.junit.internal.TextListener;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.manipulation.Filter;

/** JUnit's console runner, which also takes one method of a class as {@code Class#method}. */
public final class RunTests {
    private RunTests() {}

    public static void main(String[] tests) throws ClassNotFoundException {
        JUnitCore junit = new JUnitCore();
        junit.addListener(new TextListener(System.out));
        boolean passed = true;
        for (String test : tests) {
            String[] parts = test.split("#", 2);
            Request request = Request.aClass(Class.forName(parts[0]));
            System.out.print(test.substring(test.lastIndexOf('.') + 1) + " ");
            passed &= junit.run(parts.length == 1 ? request : request.filterWith(named(parts[1])))
                    .wasSuccessful();
        }
        System.exit(passed ? 0 : 1);
    }

    /** Matches by the start of the name, so that a parameterized method runs with all its parameters. */
    private static Filter named(String method) {
        return new Filter() {
            @Override
            public boolean shouldRun(Description test) {
                return !test.isTest() || test.getMethodName().startsWith(method);
            }

            @Override
            public String describe() {
                return "the method " + method;
            }
        };
    }
}
