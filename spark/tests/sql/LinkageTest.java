package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarFile;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.FieldVisitor;
import org.apache.xbean.asm9.Handle;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;
import org.junit.Test;

/**
 * The jar is compiled against one Spark, and the JVM links a call only when it first runs. This finds the calls that
 * would not link with the Spark under test, even on paths that no other test takes.
 */
public class LinkageTest {
  /** Members that only some lines have, and that we reach only after asking which line this is. */
  private static final String GUARDED = ".*(Exec\\.<init>|ShuffleExchangeExec\\.pipelined)\\(.*";

  private final Map<String, Set<String>> membersByClass = new HashMap<>();

  @Test
  public void everyMemberOfSparkAndScalaThatWeUseExists() throws IOException {
    Set<String> used = new TreeSet<>();
    try (JarFile jar = new JarFile(System.getenv("TUNGSTEN_SPARK") + "/target/tungsten-spark.jar")) {
      for (var entry : jar.stream().filter(it -> it.getName().endsWith(".class")).toList()) {
        new ClassReader(jar.getInputStream(entry)).accept(new Uses(used), ClassReader.SKIP_DEBUG);
      }
    }
    assertTrue(used.size() > 500);
    used.removeIf(use -> use.matches(GUARDED) || members(use.split("\\.")[0]).contains(use.split("\\.")[1]));
    assertEquals(Set.of(), used);
  }

  /** The names and descriptors of a class's members, inherited ones included. A missing class has none. */
  private Set<String> members(String name) {
    if (!membersByClass.containsKey(name)) {
      Set<String> members = new HashSet<>();
      try (InputStream bytes = ClassLoader.getSystemResourceAsStream(name + ".class")) {
        if (bytes != null) {
          ClassReader reader = new ClassReader(bytes);
          reader.accept(new Declarations(members), ClassReader.SKIP_CODE);
          List<String> parents = new ArrayList<>(List.of(reader.getInterfaces()));
          parents.add(String.valueOf(reader.getSuperName()));
          parents.forEach(parent -> members(parent).stream().filter(it -> !it.startsWith("<")).forEach(members::add));
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      membersByClass.put(name, members);
    }
    return membersByClass.get(name);
  }

  private static final class Declarations extends ClassVisitor {
    private final Set<String> members;

    Declarations(Set<String> members) {
      super(Opcodes.ASM9);
      this.members = members;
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

  private static final class Uses extends ClassVisitor {
    private final Set<String> used;

    Uses(Set<String> used) {
      super(Opcodes.ASM9);
      this.used = used;
    }

    private void add(String owner, String member) {
      if (!owner.startsWith("java/") && !owner.startsWith("[")) {
        used.add(owner + "." + member);
      }
    }

    @Override
    public MethodVisitor visitMethod(int access, String method, String descriptor, String signature, String[] thrown) {
      return new MethodVisitor(Opcodes.ASM9) {
        @Override
        public void visitFieldInsn(int opcode, String owner, String name, String type) {
          add(owner, name + ":" + type);
        }

        @Override
        public void visitMethodInsn(int opcode, String owner, String name, String type, boolean isInterface) {
          add(owner, name + type);
        }

        @Override
        public void visitInvokeDynamicInsn(String name, String type, Handle bootstrap, Object... arguments) {
          for (Object argument : arguments) {
            if (argument instanceof Handle target) {
              add(target.getOwner(), target.getName() + target.getDesc());
            }
          }
        }
      };
    }
  }
}
