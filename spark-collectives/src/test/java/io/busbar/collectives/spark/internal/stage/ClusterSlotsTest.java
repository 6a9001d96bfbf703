package io.busbar.collectives.spark.internal.stage;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.SparkConf;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.ResourceProfile$;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterSlotsTest {
  @AfterEach
  void forgetTheDefaultProfile() {
    ResourceProfile$.MODULE$.clearDefaultProfile();
  }

  /** A row has the master, the settings, the CPUs of the stage's profile if any, and the slots. */
  @ParameterizedTest
  @CsvSource({
    "yarn, '', , 2",
    "yarn, executor.cores=4 cores.max=100, , 8",
    "k8s://host, executor.instances=3 executor.cores=5 task.cpus=2, , 6",
    "yarn, executor.instances=3 executor.cores=4 task.cpus=2, 1, 12",
    "yarn, executor.cores=8 executor.resource.gpu.amount=1 task.resource.gpu.amount=0.5, , 4",
    "yarn, executor.instances=${spark.size} size=7, , 7",
    "spark://host:1, executor.instances=100, , 0",
    "spark://host:1, cores.max=9 task.cpus=2, , 4",
    "spark://host:1, cores.max=9, 3, 3",
    "spark://host:1, cores.max=8 executor.cores=3 task.cpus=2, , 2",
    "spark://host:1, cores.max=8 executor.cores=4 executor.resource.gpu.amount=1"
        + " task.resource.gpu.amount=1, , 2",
    "local[2], executor.instances=100 cores.max=100, , 0"
  })
  void eachClusterManagerPromisesByItsOwnSettings(
      String master, String settings, Integer stageCpus, long slots) {
    SparkConf conf = new SparkConf(false).setMaster(master);
    for (String setting : settings.split(" ", -1)) {
      if (!setting.isEmpty()) {
        conf.set("spark." + setting.split("=", 2)[0], setting.split("=", 2)[1]);
      }
    }
    ResourceProfile defaults = ResourceProfile$.MODULE$.reInitDefaultProfile(conf);
    ResourceProfile stage =
        stageCpus == null
            ? defaults
            : new ResourceProfileBuilder()
                .require(new TaskResourceRequests().cpus(stageCpus))
                .build();
    assertThat(ClusterSlots.promised(conf, defaults, stage)).isEqualTo(slots);
  }
}
