import org.apache.spark.sql.api.java.UDF1;

/** A UDF on the JVM. Spark plans it as it plans one written in Scala. */
public final class FirstWord implements UDF1<String, String> {
    private static final long serialVersionUID = 1;

    @Override
    public String call(String text) {
        String trimmed = text.trim();
        int space = trimmed.indexOf(' ');
        return space < 0 ? trimmed : trimmed.substring(0, space);
    }
}
