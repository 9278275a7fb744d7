package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.Dependency;
import org.apache.spark.NarrowDependency;
import org.apache.spark.rdd.RDD;

/**
 * An {@link OperatorRDD}'s dependency on its parent, partition for partition.
 *
 * <p>Java serialization recurses along a task's chain of RDDs, and our operators make that chain longer than Spark's
 * would be. So this writes our RDDs further down first, from the bottom up. Each is then only a reference when the
 * chain reaches it, and the stack stays shallow however many operators a stage has.
 */
final class LineageDependency<T> extends NarrowDependency<T> {
  private static final long serialVersionUID = 1;

  /** It is kept here because the superclass's field would be written before anything of ours. */
  private transient RDD<T> parent;

  LineageDependency(RDD<T> parent) {
    super(null);
    this.parent = parent;
  }

  @Override
  public RDD<T> rdd() {
    return parent;
  }

  @Override
  public scala.collection.immutable.Seq<Object> getParents(int partition) {
    return Scala.seq(Collections.singletonList(partition));
  }

  private void writeObject(ObjectOutputStream out) throws IOException {
    out.writeObject(oursBottomUp().toArray());
    out.writeObject(parent);
  }

  @SuppressWarnings("unchecked")
  private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
    in.readObject();
    parent = (RDD<T>) in.readObject();
  }

  /** Our RDDs among the parent's ancestors in this stage, the furthest first. */
  private List<RDD<?>> oursBottomUp() {
    List<RDD<?>> found = new ArrayList<>(Collections.singletonList(parent));
    Set<RDD<?>> seen = new HashSet<>();
    for (int next = 0; next < found.size(); next++) {
      for (Dependency<?> dependency : Scala.<Dependency<?>>list(found.get(next), "dependencies")) {
        if (dependency instanceof NarrowDependency && seen.add(dependency.rdd())) {
          found.add(dependency.rdd());
        }
      }
    }
    found.removeIf(rdd -> !(rdd instanceof OperatorRDD));
    // An RDD is made after its parents, so its number is higher.
    found.sort(Comparator.comparingInt(RDD::id));
    return found;
  }
}
