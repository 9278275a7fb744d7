package dev.tungsten.spark.sql.input;

import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.spark.sql.execution.joins.HashedRelation;

/** What an executor's tasks derive from broadcast relations. A value lasts as long as Spark keeps its relation. */
final class RelationCache<K, V> {
    private final Map<HashedRelation, Map<K, V>> values = Collections.synchronizedMap(new WeakHashMap<>());

    /** The first task to ask makes the value, which must not refer to the relation. Others wait for it. */
    V get(HashedRelation relation, K variant, Supplier<V> make) {
        return values.computeIfAbsent(relation, first -> new ConcurrentHashMap<>())
                .computeIfAbsent(variant, first -> make.get());
    }
}
