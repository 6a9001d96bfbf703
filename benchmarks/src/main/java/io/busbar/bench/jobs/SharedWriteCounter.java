package io.busbar.bench.jobs;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassWriter;
import org.apache.xbean.asm9.Opcodes;
import org.apache.xbean.asm9.Type;
import org.apache.xbean.asm9.tree.AbstractInsnNode;
import org.apache.xbean.asm9.tree.ClassNode;
import org.apache.xbean.asm9.tree.InsnList;
import org.apache.xbean.asm9.tree.InsnNode;
import org.apache.xbean.asm9.tree.LdcInsnNode;
import org.apache.xbean.asm9.tree.MethodInsnNode;
import org.apache.xbean.asm9.tree.MethodNode;
import org.apache.xbean.asm9.tree.VarInsnNode;
import org.jspecify.annotations.Nullable;

/**
 * A Java agent that counts how often Busbar's code takes a lock, or updates an atomic variable,
 * that two of Spark's task threads have used. Each such write moves a cache line between cores, so
 * their number limits how an executor scales. It does not see the locks inside Spark or the JDK.
 */
public final class SharedWriteCounter implements ClassFileTransformer {
  private static final String NAME = "io/busbar/bench/jobs/SharedWriteCounter";
  private static final Pattern WRITES =
      Pattern.compile(
          "java/util/concurrent/(locks/\\w+\\.(lock|tryLock).*|Semaphore\\.(acquire|tryAcquire|release).*"
              + "|atomic/Atomic\\w+\\.(set|getAnd|compareAnd|\\w+AndGet).*)");

  /** For the objects used lately, by their hash: the object, and its only task thread or null. */
  private static final @Nullable Object[] USERS = new Object[2 << 20];

  private static final Map<String, Long> COUNTS = new HashMap<>();

  private SharedWriteCounter() {}

  public static void premain(String options, Instrumentation instrumentation) {
    instrumentation.addTransformer(new SharedWriteCounter());
  }

  /** Returns the counts so far, by method. */
  public static synchronized Map<String, Long> counts() {
    return new HashMap<>(COUNTS);
  }

  /** The changed classes call this before each write. */
  public static synchronized void count(Object target, String method) {
    int at = 2 * (System.identityHashCode(target) & (USERS.length / 2 - 1));
    Thread thread = Thread.currentThread();
    if (thread.getName().startsWith("Executor task launch worker")) {
      USERS[at + 1] = USERS[at] != target || USERS[at + 1] == thread ? thread : null;
      USERS[at] = target;
    }
    if (USERS[at] == target && USERS[at + 1] == null) {
      COUNTS.merge(method, 1L, Long::sum);
    }
  }

  @Override
  public byte @Nullable [] transform(
      ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
    if (name == null || !name.startsWith("io/busbar/") || name.startsWith("io/busbar/bench/")) {
      return null;
    }
    var type = new ClassNode();
    new ClassReader(bytes).accept(type, 0);
    type.methods.forEach(method -> instrument(name, method));
    var writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    type.accept(writer);
    return writer.toByteArray();
  }

  private static void instrument(String owner, MethodNode method) {
    String site = owner.substring(owner.lastIndexOf('/') + 1) + "." + method.name;
    for (AbstractInsnNode instruction : method.instructions.toArray()) {
      if (instruction.getOpcode() == Opcodes.MONITORENTER) {
        method.instructions.insertBefore(instruction, countTargetBelow(site, method));
      } else if (instruction instanceof MethodInsnNode call
          && call.getOpcode() != Opcodes.INVOKESTATIC
          && WRITES.matcher(call.owner + "." + call.name).matches()) {
        method.instructions.insertBefore(
            call, countTargetBelow(site, method, Type.getArgumentTypes(call.desc)));
      }
    }
    if ((method.access & Opcodes.ACC_SYNCHRONIZED) != 0) {
      InsnList entry = countTargetBelow(site, method);
      entry.insert(
          (method.access & Opcodes.ACC_STATIC) == 0
              ? new VarInsnNode(Opcodes.ALOAD, 0)
              : new LdcInsnNode(Type.getObjectType(owner)));
      entry.add(new InsnNode(Opcodes.POP));
      method.instructions.insert(entry);
    }
  }

  /** Returns code that counts the object below these arguments, and leaves the stack as it was. */
  private static InsnList countTargetBelow(String site, MethodNode method, Type... arguments) {
    var code = new InsnList();
    code.add(new InsnNode(Opcodes.DUP));
    code.add(new LdcInsnNode(site));
    code.add(
        new MethodInsnNode(
            Opcodes.INVOKESTATIC, NAME, "count", "(Ljava/lang/Object;Ljava/lang/String;)V"));
    for (int i = 0; i < arguments.length; i++) {
      int local = method.maxLocals + 2 * i;
      code.insert(new VarInsnNode(arguments[i].getOpcode(Opcodes.ISTORE), local));
      code.add(new VarInsnNode(arguments[i].getOpcode(Opcodes.ILOAD), local));
    }
    return code;
  }
}
