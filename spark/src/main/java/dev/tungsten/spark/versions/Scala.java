package dev.tungsten.spark.versions;

import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.commons.lang3.ClassUtils;
import org.apache.spark.unsafe.Platform;
import scala.collection.Iterator;
import scala.collection.immutable.$colon$colon;
import scala.collection.immutable.Nil$;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Calls the members of Spark that take or return a Scala `Seq`. That name means one class in Scala 2.12 and another in
 * 2.13, so no compiled call links with both. These are for planning and for the start of a task, never for a row.
 */
public final class Scala {
  public static final boolean IS_2_12 = scala.util.Properties$.MODULE$.versionNumberString().startsWith("2.12.");

  private static final ClassValue<Map<String, List<Method>>> METHODS =
      new ClassValue<Map<String, List<Method>>>() {
        @Override
        protected Map<String, List<Method>> computeValue(Class<?> type) {
          return Arrays.stream(type.getMethods()).collect(Collectors.groupingBy(Method::getName));
        }
      };

  private Scala() {}

  /** Calls the public method of this name that takes these arguments. */
  @SuppressWarnings("unchecked")
  public static <T> T call(Object target, String name, Object... arguments) {
    List<Method> named = METHODS.get(target.getClass()).getOrDefault(name, new ArrayList<>());
    try {
      return (T) taking(named, arguments, target.getClass().getName() + "." + name).invoke(target, arguments);
    } catch (ReflectiveOperationException e) {
      throw rethrown(e);
    }
  }

  /** Calls the public constructor that takes these arguments. */
  public static <T> T construct(Class<T> type, Object... arguments) {
    try {
      Constructor<?> constructor = taking(Arrays.asList(type.getConstructors()), arguments, type.getName());
      return type.cast(constructor.newInstance(arguments));
    } catch (ReflectiveOperationException e) {
      throw rethrown(e);
    }
  }

  /** The elements of the `Seq` that a method without parameters returns. */
  public static <T> List<T> list(Object target, String name) {
    List<T> elements = new ArrayList<>();
    scala.collection.Seq<T> seq = call(target, name);
    for (Iterator<T> each = seq.iterator(); each.hasNext(); ) {
      elements.add(each.next());
    }
    return elements;
  }

  /** A list that is a `Seq` in both versions of Scala. */
  @SuppressWarnings("unchecked")
  public static <T> scala.collection.immutable.List<T> seq(List<? extends T> elements) {
    scala.collection.immutable.List<T> seq = (scala.collection.immutable.List<T>) (Object) Nil$.MODULE$;
    for (int i = elements.size() - 1; i >= 0; i--) {
      seq = new $colon$colon<T>(elements.get(i), seq);
    }
    return seq;
  }

  @SuppressWarnings("unchecked")
  public static <T> ClassTag<T> tag(Class<? super T> type) {
    return (ClassTag<T>) ClassTag$.MODULE$.apply(type);
  }

  private static <E extends Executable> E taking(List<E> candidates, Object[] arguments, String name)
      throws NoSuchMethodException {
    for (E candidate : candidates) {
      if (ClassUtils.isAssignable(ClassUtils.toClass(arguments), candidate.getParameterTypes(), true)) {
        return candidate;
      }
    }
    throw new NoSuchMethodException(name);
  }

  /** What the member threw goes on as it is. Any other failure is a member that this Spark lacks. */
  private static LinkageError rethrown(ReflectiveOperationException e) {
    if (e instanceof InvocationTargetException) {
      Platform.throwException(e.getCause());
    }
    return new LinkageError("Tungsten does not know this version of Spark, which lacks " + e.getMessage(), e);
  }
}
