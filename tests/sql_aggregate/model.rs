//! Each function's buffer, worked out from all the values of a group.

use tungsten::sql::{DataType, Function, Overflow, Total};

use crate::rows::{Value, double, number};

pub fn buffer_types(function: Function, input: &DataType) -> Vec<DataType> {
    let total_type = |total| match total {
        Total::Double => DataType::Double,
        Total::Decimal { precision: 19.. } => DataType::LargeDecimal,
        _ => DataType::Long,
    };
    match function {
        Function::Count => vec![DataType::Long],
        Function::Sum(total) if says_if_empty(total) => vec![total_type(total), DataType::Byte],
        Function::Sum(total) => vec![total_type(total)],
        Function::Average(total) => vec![total_type(total), DataType::Long],
        Function::Min | Function::Max | Function::BitAnd | Function::BitOr | Function::BitXor => {
            vec![input.clone()]
        }
        _ => vec![input.clone(), DataType::Byte],
    }
}

fn says_if_empty(total: Total) -> bool {
    matches!(total, Total::Decimal { .. } | Total::Long(Overflow::Null))
}

/// The totals must not overflow, unless they wrap.
pub fn buffer(function: Function, input: &DataType, values: &[&Value]) -> Vec<Value> {
    let numbers: Vec<i128> = values
        .iter()
        .filter_map(|value| if let Value::Number(n) = value { Some(*n) } else { None })
        .collect();
    let present = values.iter().filter(|value| ***value != Value::Null);
    let as_double = |&n: &i128| match input {
        DataType::Float => f32::from_bits(n as u32).into(),
        DataType::Double => f64::from_bits(n as u64),
        _ => n as f64,
    };
    let add_up = |total| match total {
        Total::Double => double(numbers.iter().map(as_double).fold(0.0, |a, b| a + b)),
        _ => number(numbers.iter().sum::<i128>()),
    };
    let order = |a: &&i128, b: &&i128| match input {
        DataType::Float | DataType::Double => as_double(a).total_cmp(&as_double(b)),
        _ => a.cmp(b),
    };
    let picked =
        |value: Option<&&Value>| vec![value.map_or(Value::Null, |v| (*v).clone()), number(value.is_some())];
    let bitwise =
        |of: fn(i128, i128) -> i128| vec![numbers.iter().copied().reduce(of).map_or(Value::Null, number)];
    match function {
        Function::Count => vec![number(present.count() as u64)],
        Function::Sum(total) if says_if_empty(total) => vec![add_up(total), number(numbers.is_empty())],
        Function::Sum(_) if numbers.is_empty() => vec![Value::Null],
        Function::Sum(total) => vec![add_up(total)],
        Function::Average(total) => vec![add_up(total), number(numbers.len() as u64)],
        Function::Min => vec![numbers.iter().min_by(order).map_or(Value::Null, |&n| number(n))],
        Function::Max => vec![numbers.iter().max_by(order).map_or(Value::Null, |&n| number(n))],
        Function::BitAnd => bitwise(|a, b| a & b),
        Function::BitOr => bitwise(|a, b| a | b),
        Function::BitXor => bitwise(|a, b| a ^ b),
        Function::First { ignore_nulls: true } => picked(present.into_iter().next()),
        Function::Last { ignore_nulls: true } => picked(present.into_iter().next_back()),
        Function::First { .. } => picked(values.first()),
        _ => picked(values.last()),
    }
}
