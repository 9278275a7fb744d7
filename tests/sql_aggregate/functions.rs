//! The edges of the functions, and input that is refused.

use tungsten::sql::DataType::{self, *};
use tungsten::sql::{Function, Input, Overflow, RowAggregator, Total};
use tungsten::{Error, Result};

use crate::model::buffer_types;
use crate::rows::{Value, aggregate, batch, double, encode, number, task};

/// Asserts the buffer of one group, both in memory and with a spill after every row.
fn check(function: Function, input: DataType, values: &[Value], buffer: &[Value]) {
    let schema = [vec![Int], buffer_types(function, &input)].concat();
    for spill_after in [1, 100] {
        let output = run(function, input.clone(), values, spill_after).unwrap();
        assert_eq!(output, encode(&schema, &[&[number(0)], buffer].concat()), "{function:?} of {values:?}");
    }
}

fn run(function: Function, input: DataType, values: &[Value], spill_after: u64) -> Result<Vec<u8>> {
    let schema = [Int, input];
    let rows: Vec<_> = values.iter().map(|value| vec![number(0), value.clone()]).collect();
    let builder = RowAggregator::builder(schema.clone(), [0]).function(function, Input::Values(1));
    Ok(aggregate(&builder.spill_after_records(spill_after), &task(1 << 20), &batch(&schema, &rows))?.0)
}

#[test]
fn a_long_total_wraps_or_becomes_null_or_fails() {
    let values = [number(i64::MAX), number(2), number(-5)];
    let sum = |overflow| Function::Sum(Total::Long(overflow));
    check(sum(Overflow::Wrap), Long, &values, &[number(i64::MAX - 3)]);
    check(sum(Overflow::Null), Long, &values, &[Value::Null, number(false)]);
    check(sum(Overflow::Fail), Long, &[number(i64::MIN + 1), number(-1)], &[number(i64::MIN)]);
    for spill_after in [1, 100] {
        let error = run(sum(Overflow::Fail), Long, &values, spill_after).unwrap_err();
        assert!(matches!(error, Error::Overflow { function: 0, total: i64::MAX, addend: 2, .. }), "{error}");
    }
    let months = run(Function::Sum(Total::Int(Overflow::Fail)), Int, &[number(i32::MAX), number(1)], 100);
    assert!(matches!(months, Err(Error::Overflow { .. })));
}

#[test]
fn a_decimal_total_with_too_many_digits_stays_null() {
    let (largest, total) = (10_i128.pow(38) - 1, Total::Decimal { precision: 38 });
    for sign in [1, -1] {
        let values = |unscaled: &[i128]| unscaled.iter().map(|&n| number(sign * n)).collect::<Vec<_>>();
        let sum = Function::Sum(total);
        check(sum, LargeDecimal, &values(&[largest - 1, 1]), &[number(sign * largest), number(false)]);
        check(sum, LargeDecimal, &values(&[largest, 1, -9]), &[Value::Null, number(false)]);
        check(Function::Average(total), LargeDecimal, &values(&[largest; 4]), &[Value::Null, number(4)]);
    }
}

#[test]
fn nan_is_the_greatest_double_and_the_first_of_two_zeros_stays() {
    let values = [double(-0.0), double(-f64::NAN), double(0.0), double(f64::INFINITY), double(f64::NAN)];
    check(Function::Max, Double, &values, &[double(-f64::NAN)]);
    check(Function::Min, Double, &values, &[double(-0.0)]);
    check(Function::Sum(Total::Double), Double, &[double(-0.0)], &[double(0.0)]);
}

#[test]
fn columns_and_rows_that_do_not_fit_the_schema_are_refused() {
    let builder = || RowAggregator::builder([Bytes, Double], [0]);
    let row = encode(&[Bytes, Double], &[Value::Bytes(vec![7; 9]), double(1.0)]);
    let without_value = [&24_u32.to_be_bytes(), &row[4..28]].concat();
    for (builder, input) in [
        (RowAggregator::builder([Bytes, Double], [2]), &row[..]),
        (builder().function(Function::Max, Input::Values(0)), &row),
        (builder().function(Function::Max, Input::Rows), &row),
        (builder().function(Function::Count, Input::Values(2)), &row),
        (builder().function(Function::Sum(Total::Long(Overflow::Wrap)), Input::Values(1)), &row),
        (builder().function(Function::Average(Total::Double), Input::Buffers(1)), &row),
        (builder(), &row[..row.len() - 1]),
        (builder(), &without_value),
        (builder(), &[0; 4]),
    ] {
        let outcome = aggregate(&builder, &task(1 << 20), input);
        assert!(matches!(outcome, Err(Error::InvalidArgument(_))), "{builder:?}: {outcome:?}");
    }
}
