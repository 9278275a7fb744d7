"""The wheel, installed beside each line of PySpark in a new environment outside the checkout."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROWS = [[0, 1498500], [1, 1499500], [2, 1500500]]
CLUSTER = "spark.master=local-cluster[1,2,1024]"
OTHER_PLUGIN = """
import org.apache.spark.api.plugin.*;
public class Other implements SparkPlugin {
  public DriverPlugin driverPlugin() { return null; }
  public ExecutorPlugin executorPlugin() { return null; }
}
"""
WITHOUT_CONFIGURE = """
import tungsten_shuffle
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.sql("SELECT sum(id) FROM range(0, 3000, 1, 2) GROUP BY id % 3").collect()
print("native map tasks:", tungsten_shuffle.report(spark)["mapTasks"])
"""
CONNECT = """
import socket
import tungsten_shuffle
from pyspark.sql import SparkSession
from pyspark.sql.connect.session import SparkSession as Client

server = SparkSession.builder.config("spark.plugins", "org.apache.spark.sql.connect.SparkConnectPlugin")
with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
server.config("spark.connect.grpc.binding.address", "127.0.0.1").config("spark.connect.grpc.binding.port", port)
spark = tungsten_shuffle.configure(server.config("spark.sql.adaptive.enabled", False)).getOrCreate()
client = Client(f"sc://127.0.0.1:{port}")
query = client.sql("SELECT sum(id) FROM range(0, 3000, 1, 2) GROUP BY id % 3")
print(query.collect())
query.explain()
del query
client.stop()
spark.stop()
"""


class WheelTests:
    version = None

    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.bin = cls.home / "env/bin"
        wheel = next((ROOT / "target/dist").glob(f"*_{platform.machine()}.whl"))
        subprocess.run([sys.executable, "-m", "venv", cls.home / "env"], check=True)
        subprocess.run([cls.bin / "pip", "install", "-q", "--no-compile", wheel, f"pyspark=={cls.version}"], check=True)
        cls.job = shutil.copy(ROOT / "tests/dist/job.py", cls.home)
        cls.spark_home = next(cls.home.glob("env/lib/*/site-packages/pyspark"))

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_in_env(self, *command, **variables):
        quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        environment = {"PATH": f"{self.bin}:{os.environ['PATH']}", "HOME": self.folder, "JAVA_TOOL_OPTIONS": quick}
        environment |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": self.scala, **variables}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=600)
        self.assertEqual(done.returncode, 0, done.stderr[-6000:])
        return done.stdout

    def run_job(self, *command, **variables):
        facts = json.loads(self.run_in_env(*command, **variables).splitlines()[-1])
        self.assertEqual(facts["rows"], ROWS)
        # A task fails if its shuffle is packed and it lacks the library, so the rows show that the library ran.
        self.assertEqual(facts["settings"]["spark.tungsten.codec"], "packed")
        self.assertRegex(facts["plan"], "(?s)TungstenSort.*TungstenAggregate.*TungstenExchange")
        return facts

    def other_jar(self):
        (self.folder / "Other.java").write_text(OTHER_PLUGIN)
        self.run_in_env("javac", "-proc:none", "-cp", self.spark_home / "jars/*", "Other.java")
        with zipfile.ZipFile(self.folder / "other.jar", "w") as jar:
            jar.write(self.folder / "Other.class", "Other.class")
        return self.folder / "other.jar"

    def assert_kept_other(self, facts):
        self.assertRegex(facts["jars"], "other")
        self.assertRegex(facts["jars"], "tungsten-spark.jar")
        self.assertEqual(facts["settings"]["spark.plugins"], "Other,dev.tungsten.spark.TungstenPlugin")

    def test_the_readmes_example(self):
        example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
        self.assertIn("TungstenExchange", self.run_in_env("python", "-c", example))

    def test_a_builders_jars_and_plugins_stay_on_a_cluster(self):
        settings = [CLUSTER, f"spark.jars={self.other_jar()}", "spark.plugins=Other"]
        self.assert_kept_other(self.run_job("python", self.job, *settings))

    def test_those_of_the_defaults_stay(self):
        (self.folder / "spark-defaults.conf").write_text(f"spark.jars  {self.other_jar()}\nspark.plugins = Other\n")
        self.assert_kept_other(self.run_job("python", self.job, SPARK_CONF_DIR=self.folder))

    def test_those_of_spark_submit_stay(self):
        flags = ["--jars", self.other_jar(), "--conf", "spark.plugins=Other", "--conf", CLUSTER]
        self.assert_kept_other(self.run_job("spark-submit", *flags, self.job))

    def test_those_of_pysparks_submit_arguments_stay(self):
        (self.folder / "mine.conf").write_text("spark.plugins Other")
        jar = self.other_jar()
        flags = f"--jars {jar} --driver-class-path {jar} --properties-file mine.conf pyspark-shell"
        self.assert_kept_other(self.run_job("python", self.job, PYSPARK_SUBMIT_ARGS=flags))

    def test_packages_stay(self):
        package = self.folder / "ivy/local/org/other/1"
        for kind in ("jars", "ivys"):
            (package / kind).mkdir(parents=True)
        self.other_jar().rename(package / "jars/other.jar")
        description = '<ivy-module version="2.0"><info organisation="org" module="other" revision="1"/></ivy-module>'
        (package / "ivys/ivy.xml").write_text(description)
        settings = ["spark.jars.packages=org:other:1", f"spark.jars.ivy={self.folder}/ivy"]
        flags = "--conf spark.plugins=Other pyspark-shell"
        self.assert_kept_other(self.run_job("python", self.job, *settings, PYSPARK_SUBMIT_ARGS=flags))

    def test_the_library_loads_when_the_folder_for_temporary_files_is_noexec(self):
        (self.folder / "tmp").mkdir()
        script = f'mount -t tmpfs -o noexec none tmp && exec python {self.job} "$@"'
        option = f"spark.driver.extraJavaOptions=-Djava.io.tmpdir={self.folder}/tmp"
        self.run_job("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", option)

    def test_advise_reads_sparks_logs_in_every_codec(self):
        (self.folder / "logs").mkdir()
        logs = ["spark.eventLog.enabled=true", "spark.eventLog.dir=logs", "spark.eventLog.compress=true"]
        for codec, rolls, enabled in [("lz4", 1, 1), ("zstd", 1, 0), ("snappy", 0, 0), ("lzf", 0, 0)]:
            settings = [f"spark.eventLog.compression.codec={codec}", f"spark.eventLog.rolling.enabled={bool(rolls)}"]
            self.run_in_env("python", self.job, *logs, *settings, f"spark.tungsten.enabled={bool(enabled)}")
        *stock, ours = json.loads(self.run_in_env("tungsten", "advise", "logs", "--json"))["applications"]
        counts = [[run["work"][kind] for kind in ("shuffled_rows", "sorted_rows", "groups")] for run in stock]
        self.assertEqual(counts, [[6, 3, 9]] * 3)
        self.assertEqual([run["finished"] for run in [*stock, ours]], [True] * 4)
        self.assertEqual([ours["taken"][kind] for kind in ("shuffles", "map_tasks", "sort_tasks")], [1, 2, 1])


class Spark4(WheelTests, unittest.TestCase):
    version, scala = "4.3.0", "2.13"

    def test_packages_finds_the_jar_in_a_local_maven_repository(self):
        pom, repository = next((ROOT / "target/dist").glob("*.pom")), self.folder / "repository"
        files = [f"-Dfile={pom.with_suffix('.jar')}", f"-DpomFile={pom}", f"-DlocalRepositoryPath={repository}"]
        subprocess.run(["mvn", "-B", "-q", "install:install-file", *files], cwd=self.folder, check=True)
        (self.folder / "plain.py").write_text(WITHOUT_CONFIGURE)
        flags = ["--packages", "dev.tungsten:tungsten-spark:" + pom.stem.removeprefix("tungsten-spark-")]
        for setting in (CLUSTER, f"spark.jars.ivy={self.folder}/ivy", "spark.plugins=dev.tungsten.spark.TungstenPlugin"):
            flags += ["--conf", setting]
        # The variable takes the place of Spark's public repositories.
        shown = self.run_in_env("spark-submit", *flags, "plain.py", DEFAULT_ARTIFACT_REPOSITORY=repository.as_uri())
        self.assertIn("native map tasks: 2", shown)

    def test_a_spark_connect_server_uses_the_operators(self):
        subprocess.run([self.bin / "pip", "install", "-q", f"pyspark[connect]=={self.version}"], check=True)
        self.assertRegex(self.run_in_env("python", "-c", CONNECT), "(?s)1498500.*TungstenAggregate.*TungstenExchange")


class Spark3(WheelTests, unittest.TestCase):
    version, scala = "3.5.10", "2.12"

    def merge_into_table(self, table_format, artifacts, *settings):
        for artifact in artifacts:
            fetch = ["mvn", "-B", "-q", "dependency:copy", f"-Dartifact={artifact}", "-DoutputDirectory=jars"]
            subprocess.run(fetch, cwd=self.folder, check=True)
        jars = "spark.jars=" + ",".join(map(str, self.folder.glob("jars/*")))
        plans = ["spark.sql.autoBroadcastJoinThreshold=-1", "spark.databricks.delta.snapshotPartitions=2"]
        job = shutil.copy(ROOT / "tests/dist/table_job.py", self.folder)
        facts = json.loads(self.run_in_env("python", job, table_format, jars, *plans, *settings).splitlines()[-1])
        self.assertEqual(facts["rows"], [[part, 15500] for part in range(3)])
        self.assertGreater(min(facts["sortTasks"], facts["mapTasks"]), 0)

    def test_delta(self):
        self.merge_into_table(
            "delta",
            ["io.delta:delta-spark_2.12:3.3.2", "io.delta:delta-storage:3.3.2"],
            "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension",
            "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
        )

    def test_iceberg(self):
        self.merge_into_table(
            "iceberg",
            ["org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0"],
            "spark.sql.extensions=org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
            "spark.sql.defaultCatalog=tables",
            "spark.sql.catalog.tables=org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.tables.type=hadoop",
            "spark.sql.catalog.tables.warehouse=warehouse",
        )
