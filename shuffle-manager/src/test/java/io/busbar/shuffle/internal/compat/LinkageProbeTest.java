package io.busbar.shuffle.internal.compat;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.plugin.internal.compat.LinkageProbe;
import io.busbar.shuffle.internal.ShuffleRuntime;
import java.io.IOException;
import java.io.InputStream;
import org.apache.spark.SparkContext;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.ClassVisitor;
import org.apache.xbean.asm9.ClassWriter;
import org.apache.xbean.asm9.MethodVisitor;
import org.apache.xbean.asm9.Opcodes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LinkageProbeTest {
  private static final ClassLoader SPARK = SparkContext.class.getClassLoader();

  @Test
  void theSparkOfTheBuildHasEveryReferencedMember() {
    assertThat(LinkageProbe.mismatch(ShuffleRuntime.class.getName(), SPARK, true)).isEmpty();
    assertThat(CoreInternals.mismatch()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "org.apache.spark.shuffle.IndexShuffleBlockResolver, writeMetadataFileAndCommit",
    "org.apache.spark.storage.ShuffleBlockFetcherIterator, <init>"
  })
  void aMemberThatAVendorHasChangedIsNamed(String owner, String member) {
    assertThat(
            LinkageProbe.mismatch(
                ShuffleRuntime.class.getName(), sparkWithout(owner, member), true))
        .hasValueSatisfying(difference -> assertThat(difference).contains(owner + "." + member));
  }

  /** Loads all of Spark afresh, so that its classes agree on the changed one. */
  private static ClassLoader sparkWithout(String owner, String member) {
    return new ClassLoader(SPARK) {
      @Override
      protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> loaded = findLoadedClass(name);
        if (loaded != null || !name.startsWith("org.apache.spark.")) {
          return loaded != null ? loaded : super.loadClass(name, resolve);
        }
        try (InputStream in = SPARK.getResourceAsStream(name.replace('.', '/') + ".class")) {
          byte[] bytes = name.equals(owner) ? without(in, member) : in.readAllBytes();
          return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
          throw new ClassNotFoundException(name, e);
        }
      }
    };
  }

  private static byte[] without(InputStream in, String member) throws IOException {
    ClassWriter writer = new ClassWriter(0);
    new ClassReader(in)
        .accept(
            new ClassVisitor(Opcodes.ASM9, writer) {
              @Override
              public MethodVisitor visitMethod(
                  int access, String name, String type, String signature, String[] exceptions) {
                return name.equals(member)
                    ? null
                    : super.visitMethod(access, name, type, signature, exceptions);
              }
            },
            0);
    return writer.toByteArray();
  }
}
