package io.busbar.plugin.internal.compat;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.Handle;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;

/**
 * Checks that this build of Spark has every member that Busbar's code refers to. Vendors change
 * Spark's internals without changing its version, and a linkage error would otherwise come in the
 * middle of a job. The references are read from the bytecode, so none can be forgotten.
 */
public final class LinkageProbe {
  private static final List<String> PROVIDED =
      List.of("org/apache/spark/", "scala/", "org/roaringbitmap/");

  private record Reference(int opcode, String owner, String name, String descriptor) {}

  private final ClassLoader spark;
  private final boolean withSql;
  private final Set<String> seen = new HashSet<>();
  private final ArrayDeque<String> toRead = new ArrayDeque<>();
  private final Set<Reference> references = new LinkedHashSet<>();
  private final List<String> sparkSubclasses = new ArrayList<>();

  private LinkageProbe(ClassLoader spark, boolean withSql) {
    this.spark = spark;
    this.withSql = withSql;
  }

  /**
   * Checks a class and, transitively, the classes of Busbar's that it uses. Returns a description
   * of the first mismatch with Spark, if any.
   *
   * @param withSql whether to check references to Spark SQL
   */
  public static Optional<String> mismatch(String className, ClassLoader spark, boolean withSql) {
    try {
      return new LinkageProbe(spark, withSql).probe(className.replace('.', '/'));
    } catch (IOException | ClassNotFoundException | LinkageError | TypeNotPresentException e) {
      return Optional.of(e.toString());
    }
  }

  private Optional<String> probe(String root) throws IOException, ClassNotFoundException {
    for (follow(root); !toRead.isEmpty(); ) {
      String name = toRead.remove();
      try (InputStream in = LinkageProbe.class.getResourceAsStream("/" + name + ".class")) {
        ClassReader reader = new ClassReader(requireNonNull(in, name));
        reader.accept(new Scanner(), ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
        follow(reader.getSuperName());
        boolean extendsSpark =
            reader.getSuperName().startsWith("org/apache/spark/")
                || reader.getSuperName().startsWith("io/busbar/sql/");
        if (extendsSpark && !Modifier.isAbstract(reader.getAccess())) {
          sparkSubclasses.add(name);
        }
      }
    }
    for (Reference reference : references) {
      if (!exists(reference)) {
        return Optional.of(
            "it has no "
                + reference.owner.replace('/', '.')
                + "."
                + reference.name
                + reference.descriptor);
      }
    }
    for (String name : sparkSubclasses) {
      for (Method method :
          Class.forName(name.replace('/', '.'), false, LinkageProbe.class.getClassLoader())
              .getMethods()) {
        if (Modifier.isAbstract(method.getModifiers())) {
          return Optional.of("it requires an implementation of " + method);
        }
      }
    }
    return Optional.empty();
  }

  private void follow(String owner) {
    // The shuffle works without status reports, and their code catches its own linkage errors.
    boolean optional = owner.startsWith("io/busbar/plugin/internal/status/");
    if (owner.startsWith("io/busbar/") && !optional && seen.add(owner)) {
      toRead.add(owner);
    }
  }

  private void addReference(int opcode, String owner, String name, String descriptor) {
    follow(owner);
    boolean unusedSql = owner.startsWith("org/apache/spark/sql/") && !withSql;
    if (PROVIDED.stream().anyMatch(owner::startsWith) && !unusedSql) {
      references.add(new Reference(opcode, owner, name, descriptor));
    }
  }

  private boolean exists(Reference member) throws ClassNotFoundException {
    Class<?> owner = Class.forName(member.owner.replace('/', '.'), false, spark);
    boolean field = !member.descriptor.startsWith("(");
    MethodType type =
        MethodType.fromMethodDescriptorString(
            field ? "()" + member.descriptor : member.descriptor, spark);
    MethodHandles.Lookup lookup = MethodHandles.publicLookup().in(owner);
    try {
      if (member.opcode == Opcodes.GETSTATIC) {
        lookup.findStaticGetter(owner, member.name, type.returnType());
      } else if (field) {
        lookup.findGetter(owner, member.name, type.returnType());
      } else if (member.name.equals("<init>")) {
        lookup.findConstructor(owner, type);
      } else if (member.opcode == Opcodes.INVOKESTATIC) {
        lookup.findStatic(owner, member.name, type);
      } else {
        lookup.findVirtual(owner, member.name, type);
      }
      return true;
    } catch (NoSuchMethodException | NoSuchFieldException missing) {
      return false;
    } catch (IllegalAccessException e) {
      return !(e.getCause() instanceof IncompatibleClassChangeError); // Or it is just protected.
    }
  }

  private final class Scanner extends ClassVisitor {
    Scanner() {
      super(Opcodes.ASM9);
    }

    @Override
    public MethodVisitor visitMethod(
        int access, String method, String type, String signature, String[] exceptions) {
      return new MethodVisitor(Opcodes.ASM9) {
        @Override
        public void visitMethodInsn(
            int opcode, String owner, String name, String descriptor, boolean isInterface) {
          addReference(opcode, owner, name, descriptor);
        }

        @Override
        public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
          addReference(opcode, owner, name, descriptor);
        }

        @Override
        public void visitInvokeDynamicInsn(
            String name, String descriptor, Handle bootstrap, Object... arguments) {
          for (Object argument : arguments) {
            if (argument instanceof Handle target) {
              int opcode =
                  target.getTag() == Opcodes.H_INVOKESTATIC
                      ? Opcodes.INVOKESTATIC
                      : Opcodes.INVOKEVIRTUAL;
              addReference(opcode, target.getOwner(), target.getName(), target.getDesc());
            }
          }
        }
      };
    }
  }
}
