package dev.tungsten.spark.sql;

import static dev.tungsten.spark.sql.CodegenNode.lines;

import dev.tungsten.spark.versions.Fields;
import dev.tungsten.spark.versions.Scala;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression$;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnsafeFixedWidthAggregationMap;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.WholeStageCodegenExec$;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/**
 * Joins an aggregate's input to its child's whole-stage pipeline, so that rows go from generated code into a batch with
 * no iterator between. The pipeline also holds Spark's own aggregate, and {@link FusedInput} chooses between the two.
 *
 * <pre>
 * whole-stage code generation
 *   Turns      runs Spark's aggregate if it is its turn, and then the child's loop for ours
 *     Spark's aggregate
 *       Fork   gives each row to the one whose turn it is
 *         the child's pipeline
 * </pre>
 */
final class FusedAggregate {
  private final TungstenAggregateExec node;
  private final Aggregation aggregation;
  private final HashAggregateExec sparks;
  /** In the generated class: the field that holds the {@link FusedInput}, and the method with the child's loop. */
  private String input;

  private String childsLoop;

  private FusedAggregate(TungstenAggregateExec node, Aggregation aggregation, SparkPlan pipeline) {
    this.node = node;
    this.aggregation = aggregation;
    sparks = node.sparksTwin(CodegenNode.above(pipeline, new Fork()));
    Nodes.shareMetrics(node, sparks, HashAggregateExec.class);
  }

  /** Fails while there is still time to leave the node to Spark, if this version lacks a field that a stage uses. */
  static void requireFields() {
    Fields.require(HashAggregateExec.class, "metrics");
    Fields.require(HashAggregateExec.class, "hashMapTerm");
    CodegenNode.requireFields();
    Fields.require(UnsafeFixedWidthAggregationMap.class, "map");
  }

  /** Whether Spark would have generated code for its own aggregate. */
  static boolean isPossible(TungstenAggregateExec node) {
    SQLConf conf = node.conf();
    return conf.wholeStageEnabled()
        && !conf.getConfString("spark.sql.codegen.factoryMode").equalsIgnoreCase("NO_CODEGEN")
        && !WholeStageCodegenExec$.MODULE$.isTooManyFields(conf, node.schema())
        && !WholeStageCodegenExec$.MODULE$.isTooManyFields(conf, node.child().schema())
        && Scala.<Expression>list(node, "expressions").stream().noneMatch(it -> it.exists(FusedAggregate::isInterpreted));
  }

  private static Object isInterpreted(Expression expression) {
    return expression instanceof CodegenFallback && !Scala.list(expression, "children").isEmpty();
  }

  /** The stage's rows, for {@link AggregatedRows#ofStage}. */
  static RDD<InternalRow> execute(TungstenAggregateExec node, Aggregation aggregation) {
    if (!(node.child() instanceof WholeStageCodegenExec)) {
      return new WholeStageCodegenExec(new FusedAggregate(node, aggregation, new InputAdapter(node.child())).top(), 0).execute();
    }
    WholeStageCodegenExec shown = (WholeStageCodegenExec) node.child();
    return new FusedAggregate(node, aggregation, shown.child()).top().executeAs(shown);
  }

  private CodegenNode top() {
    return CodegenNode.above(sparks, new Turns());
  }

  private final class Turns implements CodegenNode.Source {
    @Override
    public String produce(CodegenNode turns, CodegenContext code) {
      String type = FusedInput.class.getName();
      String arguments =
          code.addReferenceObj("node", node, "Object")
              + ", "
              + code.addReferenceObj("aggregation", aggregation, "Object");
      input = code.addMutableState(type, "input", name -> name + " = new " + type + "(" + arguments + ");", true, true);
      String sparksLoop = ((CodegenSupport) (Object) sparks).produce(code, turns.parent());
      return lines(
          "if (" + input + ".isSparksTurn()) {",
          sparksLoop,
          "}",
          "if (" + input + ".beginsNative()) {",
          signal(),
          "} else if (" + input + ".isNative()) {",
          childsLoop + "();",
          "}");
    }
  }

  private final class Fork implements CodegenNode.Source {
    /** When the loop returns early, Spark's aggregate takes that for the end of its input. */
    @Override
    public String produce(CodegenNode fork, CodegenContext code) {
      String name = code.freshName("takeRows");
      String method = lines("private void " + name + "() throws java.io.IOException {", fork.childsLoop(code), "}");
      childsLoop = code.addNewFunction(name, method, true);
      String map = Fields.get(sparks, HashAggregateExec.class, "hashMapTerm");
      return lines(input + ".watch(" + map + ");", childsLoop + "();");
    }

    @Override
    public String consume(CodegenNode fork, CodegenContext code, Object columns, ExprCode row) {
      Function<String, String> add = made -> "if (" + input + ".add(" + made + ")) " + signal();
      if (aggregation.hasLongKeys) {
        Expression[] unchanged = Expressions.bind(Expressions.output(fork), Expressions.output(fork));
        String large = makeRow(fork, code, columns, unchanged, made -> input + ".addLarge(" + made + ");");
        add = addUnlessLarge(add, large);
      }
      String ours = makeRow(fork, code, columns, aggregation.columns, add);
      return lines(
          "if (" + input + ".isNative()) {",
          ours,
          "} else {",
          "if (" + input + ".outgrowsSpark()) " + signal(),
          fork.toParent(code, columns),
          "}");
    }

    private Function<String, String> addUnlessLarge(Function<String, String> add, String addLarge) {
      return made -> lines("if (" + input + ".isLarge(" + made + ")) {", addLarge, "} else {", add.apply(made), "}");
    }

    @Override
    public boolean readsColumns() {
      return true;
    }
  }

  /** Source that writes {@code values} as a row, and passes that to {@code use}. Spark's projection generates it. */
  private static String makeRow(
      CodegenNode fork, CodegenContext code, Object columns, Expression[] values, Function<String, String> use) {
    List<Expression> named = new ArrayList<>();
    Object none = Scala.seq(Collections.emptyList());
    for (Expression value : values) {
      Object id = NamedExpression$.MODULE$.newExprId();
      named.add(Scala.construct(Alias.class, value, "column", id, none, Option.empty(), none));
    }
    ProjectExec projection = Scala.construct(ProjectExec.class, Scala.seq(named), fork.child());
    CodegenNode.Source user =
        new CodegenNode.Source() {
          @Override
          public String consume(CodegenNode node, CodegenContext same, Object projected, ExprCode row) {
            return lines(row.code().toString(), use.apply(row.value().toString()));
          }
        };
    projection.parent_$eq(CodegenNode.above(projection, user).asParent());
    Scala.call(code, "currentVars_$eq", columns);
    return Scala.call(projection, "doConsume", code, columns, null);
  }

  private String signal() {
    return "append(" + input + ".signal);";
  }
}
