package dev.tungsten.spark.versions;

import dev.tungsten.spark.config.OperatorKind;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.FieldVisitor;
import org.apache.xbean.asm9.Handle;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;

/**
 * Finds the members that our classes use and this Spark lacks. The jar is compiled against one Spark, and the JVM links
 * a call only when it first runs, which may be in the middle of a task.
 */
public final class Linkage {
    /** Apache's own releases of these versions pass this check in our tests, so it is skipped for them at run time. */
    private static final String TESTED = "(3\\.5|4\\.[0-3])\\.\\d+";
    /** Each Spark has only one of the exchange's two constructors, and we call only that one, so neither is checked. */
    private static final String GUARDED = "org/apache/spark/sql/execution/exchange/ShuffleExchangeExec.<init>";

    private final Map<String, Set<String>> membersByClass = new HashMap<>();
    private final Set<String> missing = new TreeSet<>();
    private final Set<String> reached = new HashSet<>();
    private final Deque<String> unread = new ArrayDeque<>();

    private Linkage() {}

    /** Fails if this is a newer Spark or a vendor's, and it lacks a member that the SQL operators use. */
    public static void requireOfUntestedSpark() {
        if (!org.apache.spark.package$.MODULE$.SPARK_VERSION().matches(TESTED)) {
            List<String> rules = Stream.concat(
                            Arrays.stream(OperatorKind.values()).map(kind -> kind.rule),
                            Stream.of("plan.JoinFilterRule"))
                    .map(rule -> Scala.PACKAGE + "." + rule + "$")
                    .collect(Collectors.toList());
            for (String member : missingFrom(rules)) {
                throw new LinkageError("Spark lacks " + member);
            }
        }
    }

    /** The missing members that these classes use, directly or through other classes of ours. */
    public static Set<String> missingFrom(Collection<String> classes) {
        Linkage linkage = new Linkage();
        classes.forEach(name -> linkage.reach(name.replace('.', '/')));
        while (!linkage.unread.isEmpty()) {
            read(linkage.unread.pop(), linkage.new Uses(), ClassReader.SKIP_DEBUG);
        }
        return linkage.missing;
    }

    private void reach(String name) {
        if (reached.add(name)) {
            unread.add(name);
        }
    }

    private void use(String owner, String member) {
        if (owner.startsWith("dev/tungsten/") || owner.startsWith("org/apache/spark/sql/tungsten")) {
            reach(owner);
        }
        String use = owner + "." + member;
        if (!owner.startsWith("java/")
                && !owner.startsWith("[")
                && !use.startsWith(GUARDED)
                && !members(owner).contains(member)) {
            missing.add(use);
        }
    }

    /** The names and descriptors of a class's members, inherited ones included. A missing class has none. */
    private Set<String> members(String name) {
        if (!membersByClass.containsKey(name)) {
            Declarations declared = new Declarations();
            read(name, declared, ClassReader.SKIP_CODE);
            for (String parent : declared.parents) {
                members(parent).stream()
                        .filter(member -> !member.startsWith("<"))
                        .forEach(declared.members::add);
            }
            membersByClass.put(name, declared.members);
        }
        return membersByClass.get(name);
    }

    private static void read(String name, ClassVisitor visitor, int options) {
        try (InputStream stream = Linkage.class.getResourceAsStream("/" + name + ".class")) {
            if (stream != null) {
                byte[] bytes = IOUtils.toByteArray(stream);
                // Spark's ASM refuses the class files of a JDK that is newer than it, though it can read their members.
                bytes[6] = 0;
                bytes[7] = (byte) Opcodes.V1_8;
                new ClassReader(bytes).accept(visitor, options);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static final class Declarations extends ClassVisitor {
        final Set<String> members = new HashSet<>();
        final List<String> parents = new ArrayList<>();

        Declarations() {
            super(Opcodes.ASM9);
        }

        @Override
        public void visit(int version, int access, String name, String signature, String parent, String[] interfaces) {
            parents.addAll(Arrays.asList(interfaces));
            if (parent != null) {
                parents.add(parent);
            }
        }

        @Override
        public FieldVisitor visitField(int access, String name, String type, String signature, Object value) {
            members.add(name + ":" + type);
            return null;
        }

        @Override
        public MethodVisitor visitMethod(int access, String name, String type, String signature, String[] exceptions) {
            members.add(name + type);
            return null;
        }
    }

    private final class Uses extends ClassVisitor {
        Uses() {
            super(Opcodes.ASM9);
        }

        @Override
        public MethodVisitor visitMethod(
                int access, String method, String descriptor, String signature, String[] thrown) {
            return new MethodVisitor(Opcodes.ASM9) {
                @Override
                public void visitFieldInsn(int opcode, String owner, String name, String type) {
                    use(owner, name + ":" + type);
                }

                @Override
                public void visitMethodInsn(int opcode, String owner, String name, String type, boolean isInterface) {
                    use(owner, name + type);
                }

                @Override
                public void visitInvokeDynamicInsn(String name, String type, Handle bootstrap, Object... arguments) {
                    for (Object argument : arguments) {
                        if (argument instanceof Handle) {
                            Handle target = (Handle) argument;
                            use(target.getOwner(), target.getName() + target.getDesc());
                        }
                    }
                }
            };
        }
    }
}
