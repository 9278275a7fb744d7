package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.util.function.Consumer;
import org.apache.spark.sql.SparkSessionExtensions;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/** The class that {@code spark.sql.extensions} names. It adds the planner that was compiled for this Spark's Scala. */
public final class TungstenExtensions extends AbstractFunction1<SparkSessionExtensions, BoxedUnit> {
    @Override
    public BoxedUnit apply(SparkSessionExtensions extensions) {
        Scala.<Consumer<SparkSessionExtensions>>instance("plan.Extensions").accept(extensions);
        return BoxedUnit.UNIT;
    }
}
