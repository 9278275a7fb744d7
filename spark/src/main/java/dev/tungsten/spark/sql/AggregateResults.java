package dev.tungsten.spark.sql;

import static dev.tungsten.spark.sql.CodegenNode.lines;

import dev.tungsten.spark.versions.Scala;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import scala.collection.Iterator;

/**
 * The output of a finishing aggregate, computed from each group's keys and buffers as Spark computes it: first every
 * function's value, and then the results from those.
 *
 * <p>In a whole-stage pipeline a result is only source code until a parent asks for it. So a HAVING clause or a join
 * that drops the group keeps it from being evaluated, and the pipeline's own partition index seeds it.
 */
final class AggregateResults implements Serializable {
  private static final long serialVersionUID = 1;

  /** The fields of a group's row. */
  private final Expression[] fields;
  /** The keys and each function's value, bound to those fields. */
  private final Expression[] values;
  /** The output, bound to those values. */
  private final Expression[] results;

  private AggregateResults(HashAggregateExec node) {
    List<Attribute> group = new ArrayList<>();
    Aggregation.keysOf(node).forEach(key -> group.add(key.toAttribute()));
    List<Attribute> names = new ArrayList<>(group);
    List<Expression> formulas = new ArrayList<>(group);
    for (AggregateExpression call : Aggregation.callsOf(node)) {
      group.addAll(AggregateFunctions.buffer(call));
      formulas.add(((DeclarativeAggregate) call.aggregateFunction()).evaluateExpression());
    }
    names.addAll(Scala.list(node, "aggregateAttributes"));
    fields = Expressions.fields(group);
    values = Expressions.bind(formulas, group);
    results = Expressions.bind(Scala.list(node, "resultExpressions"), names);
  }

  /** There are none if a group's row is the node's output as it is. */
  static Optional<AggregateResults> of(HashAggregateExec node) {
    List<AggregateExpression> calls = Aggregation.callsOf(node);
    if (!calls.isEmpty() && calls.stream().noneMatch(AggregateFunctions::finishes)) {
      return Optional.empty();
    }
    AggregateResults output = new AggregateResults(node);
    boolean changesNothing = copies(output.values, output.fields.length) && copies(output.results, output.fields.length);
    return changesNothing ? Optional.empty() : Optional.of(output);
  }

  /** Whether bound expressions are just the fields of a row that has so many, in order. */
  private static boolean copies(Expression[] bound, int fields) {
    return bound.length == fields
        && IntStream.range(0, fields).allMatch(field -> {
          Expression value = Expressions.unaliased(bound[field]);
          return value instanceof BoundReference && ((BoundReference) value).ordinal() == field;
        });
  }

  /** The output outside a whole-stage pipeline, for the groups of this partition of the node's RDD. */
  Iterator<InternalRow> evaluate(Iterator<InternalRow> groups, int partition) {
    UnsafeProjection output = Expressions.projection(results);
    output.initialize(partition);
    return Expressions.evaluate(values, groups).map(output::apply);
  }

  /** The source of a loop over the pipeline's input, which is the groups, with the parent's source inside it. */
  String produce(TungstenAggregateExec node, CodegenContext code) {
    String groups = code.addMutableState("scala.collection.Iterator", "groups", name -> name + " = inputs[0];", true, true);
    String group = code.freshName("group");
    String name = code.freshName("outputGroup");
    String header = "private void " + name + "(InternalRow " + group + ") throws java.io.IOException {";
    String output = code.addNewFunction(name, lines(header, consume(node, code, group), "}"), false);
    return lines(
        "while (" + Scala.call(node, "limitNotReachedCond") + " " + groups + ".hasNext()) {",
        output + "((InternalRow) " + groups + ".next());",
        "if (shouldStop()) return;",
        "}");
  }

  private String consume(TungstenAggregateExec node, CodegenContext code, String group) {
    code.INPUT_ROW_$eq(group);
    Object fieldVariables = generate(code, fields, null);
    String readFields = Scala.call(node, "evaluateVariables", fieldVariables);
    Object valueVariables = generate(code, values, fieldVariables);
    String computeValues = Scala.call(node, "evaluateVariables", valueVariables);
    Object resultVariables = generate(code, results, valueVariables);
    // A seed or a counter moves on for every group, even one that a parent drops.
    String drawFromSeeds =
        Scala.call(
            node, "evaluateNondeterministicVariables",
            Scala.<Object>call(node, "output"), resultVariables, Scala.<Object>call(node, "resultExpressions"));
    return lines(readFields, computeValues, drawFromSeeds, Scala.call(node, "consume", code, resultVariables, null));
  }

  /** A {@code Seq} of variables for expressions that are bound to the variables {@code input}, or if null to the row. */
  private static Object generate(CodegenContext code, Expression[] bound, Object input) {
    Scala.call(code, "currentVars_$eq", new Object[] {input});
    return Scala.seq(Arrays.stream(bound).map(expression -> expression.genCode(code)).collect(Collectors.toList()));
  }
}
