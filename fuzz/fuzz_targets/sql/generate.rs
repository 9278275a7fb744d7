//! Descriptions of operators in the JVM's JSON, and rows of their schema, drawn from the fuzzer's bytes.

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use tungsten::testing::{Field, push_row};

const FLAT_TYPES: [&str; 9] =
    ["Long", "Bytes", "Double", "Int", "LargeDecimal", "Byte", "Short", "Float", "Null"];

pub struct Generator<'a> {
    pub choices: Unstructured<'a>,
    schema: Vec<Value>,
}

impl<'a> Generator<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let mut generator = Self { choices: Unstructured::new(bytes), schema: vec![] };
        generator.schema = generator.list(1, |it| it.data_type(2))?;
        Ok(generator)
    }

    fn one_of<const N: usize>(&mut self, values: [Value; N]) -> Result<Value> {
        self.choices.choose(&values).cloned()
    }

    fn list<T>(&mut self, least: usize, element: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.choices.int_in_range(least..=4)?).map(|_| element(self)).collect()
    }

    fn flag(&mut self) -> Result<bool> {
        self.choices.arbitrary()
    }

    /// A count or a distance: mostly a small one, and else one at the edge of its range.
    fn number(&mut self, highest: i64) -> Result<i64> {
        self.choices.choose(&[1, 2, 3, 4, 9, 0, highest]).copied()
    }

    fn distance(&mut self) -> Result<i64> {
        let number = self.number(i32::MAX.into())?;
        Ok(if self.flag()? { !number } else { number })
    }

    /// One time in 32, it is past the last.
    fn column(&mut self) -> Result<usize> {
        let choice = usize::from(self.choices.arbitrary::<u8>()?);
        Ok(if choice < 248 { choice % self.schema.len() } else { self.schema.len() })
    }

    fn data_type(&mut self, depth: u32) -> Result<Value> {
        Ok(match self.choices.int_in_range(0..=10)? {
            9 if depth > 0 => json!({"Array": self.data_type(depth - 1)?}),
            10 if depth > 0 => json!({"Struct": self.list(0, |it| it.data_type(depth - 1))?}),
            flat => json!(FLAT_TYPES[flat % FLAT_TYPES.len()]),
        })
    }

    fn key_column(&mut self, may_reverse: bool) -> Result<Value> {
        let (field, descending, nulls_last) =
            (self.column()?, may_reverse && self.flag()?, may_reverse && self.flag()?);
        let data_type = self.schema[field % self.schema.len()].clone();
        Ok(json!({"field": field, "dataType": data_type, "descending": descending, "nullsLast": nulls_last}))
    }

    fn key(&mut self, may_reverse: bool) -> Result<Value> {
        let columns = self.list(0, |it| it.key_column(may_reverse))?;
        Ok(json!({"fields": self.schema.len(), "columns": columns, "inKeyRows": self.flag()?}))
    }

    fn input(&mut self) -> Result<Value> {
        let column = self.column()?;
        self.one_of([json!({"Values": column}), json!({"Buffers": column}), json!("Rows")])
    }

    fn function(&mut self) -> Result<Value> {
        let (flag, number) = (self.flag()?, self.choices.int_in_range(0..=40)?);
        let overflow = self.one_of(["Wrap", "Null", "Fail"].map(Value::from))?;
        let total = self.one_of([
            json!({"Long": overflow}),
            json!("Double"),
            json!({"Decimal": {"precision": number}}),
            json!({"Int": overflow}),
        ])?;
        let (nulls, empty) = (json!({"ignoreNulls": flag}), json!({"skipsEmpty": flag}));
        let plain = ["Count", "Min", "Max", "MinBy", "MaxBy", "BitAnd", "BitOr", "BitXor", "Product"];
        let plain = self.one_of(plain.map(Value::from))?;
        self.one_of([
            plain.clone(),
            plain,
            json!({"Sum": total}),
            json!({"Average": total}),
            json!({"First": nulls}),
            json!({"Last": nulls}),
            json!({"CollectList": nulls}),
            json!({"CollectSet": nulls}),
            json!({"Moments": {"order": number % 6, "skipsEmpty": flag}}),
            json!({"Covariance": empty}),
            json!({"Correlation": empty}),
            json!({"Regression": empty}),
            json!({"ApproxCountDistinct": {"indexBits": number % 18}}),
            json!({"Pivot": {"columns": number % 4}}),
        ])
    }

    fn frame(&mut self) -> Result<Value> {
        let mut bound = || {
            let (rows, column) = (self.distance()?, self.column()?);
            self.one_of([json!("Unbounded"), json!("Peers"), json!({"Rows": rows}), json!({"Value": column})])
        };
        Ok(json!({"lower": bound()?, "upper": bound()?}))
    }

    fn window_function(&mut self) -> Result<Value> {
        let (column, n, ignore_nulls) = (self.column()?, self.number(u32::MAX.into())?, self.flag()?);
        Ok(match self.choices.int_in_range(0..=4)? {
            0 => {
                json!({"Aggregate": {"function": self.function()?, "input": self.input()?, "frame": self.frame()?}})
            }
            1 => {
                json!({"Nth": {"column": column, "n": n, "ignoreNulls": ignore_nulls, "frame": self.frame()?}})
            }
            2 => {
                let data_type = self.schema[column % self.schema.len()].clone();
                let (other, constant) = (self.column()?, self.row(&[data_type])?.split_off(4));
                let otherwise =
                    self.one_of([json!("Null"), json!({"Column": other}), json!({"Constant": constant})])?;
                json!({"Offset": {"column": column, "rows": self.distance()?, "ignoreNulls": ignore_nulls, "otherwise": otherwise}})
            }
            3 => json!({"Ntile": n}),
            _ => {
                self.one_of(["RowNumber", "Rank", "DenseRank", "PercentRank", "CumeDist"].map(Value::from))?
            }
        })
    }

    fn join(&mut self) -> Result<Value> {
        let kind =
            self.one_of(["Inner", "Left", "Right", "Full", "Semi", "Anti", "Existence"].map(Value::from))?;
        let held = self.one_of(["Left", "Right"].map(Value::from))?;
        let strategy = self.one_of([json!({"HashInOrder": held}), json!({"Hash": held}), json!("Merge")])?;
        let columns = self.list(0, |it| {
            let column = it.column()?;
            it.one_of([json!({"Left": column}), json!({"Right": column}), json!("IsMatched")])
        })?;
        let side = json!({"schema": self.schema.clone(), "key": self.key(false)?});
        Ok(
            json!({"kind": kind, "left": side, "right": side, "strategy": strategy, "columns": columns, "hasCondition": self.flag()?}),
        )
    }

    /// Any operator but the exchange, which needs a writer of the JVM's.
    pub fn description(&mut self) -> Result<Value> {
        let (schema, count) = (self.schema.clone(), self.number(u32::MAX.into())?);
        let keys = |it: &mut Self| it.list(0, |it| it.key_column(true));
        Ok(match self.choices.int_in_range(0..=5)? {
            0 => {
                let groups =
                    self.one_of([json!("Whole"), json!("InParts"), json!({"Sorted": {"few": count}})])?;
                let calls =
                    self.list(0, |it| Ok(json!({"function": it.function()?, "input": it.input()?})))?;
                json!({"Aggregate": {"schema": schema, "keys": self.list(0, Self::column)?, "calls": calls, "groups": groups}})
            }
            1 => {
                let (partition, functions) =
                    (self.list(0, Self::column)?, self.list(0, Self::window_function)?);
                json!({"Window": {"schema": schema, "partitionBy": partition, "orderBy": keys(self)?, "functions": functions}})
            }
            2 => json!({"Join": self.join()?}),
            3 => {
                let limit =
                    self.one_of(["RowNumber", "Rank", "DenseRank"].map(|name| json!({name: count})))?;
                json!({"TopN": {"fields": schema.len(), "partitionBy": keys(self)?, "orderBy": keys(self)?, "limit": limit}})
            }
            4 => json!({"Cutoff": {"key": self.key(true)?, "rows": count}}),
            _ => {
                let key = self.key(true)?;
                json!({"Sort": {"key": self.one_of([key, json!(null)])?, "spillAfterRecords": u64::MAX}})
            }
        })
    }

    /// An array is empty or holds one null. Damage makes other ones of it.
    fn field(&mut self, data_type: &Value) -> Result<Field> {
        let choice = self.choices.arbitrary::<u8>()?;
        let is_null = choice % 8 == 7;
        let word =
            [0, 1, 2, u64::MAX, i64::MAX as u64, 1 << 63, 1.5f64.to_bits(), 0][usize::from(choice % 8)];
        Ok(match (data_type.as_str(), &data_type["Struct"]) {
            (Some("LargeDecimal"), _) => {
                Field::WideDecimal((!is_null).then(|| vec![choice | 1; 1 + usize::from(choice / 16)]))
            }
            (name, _) if is_null || name == Some("Null") => Field::Null,
            (Some("Bytes"), _) => {
                Field::Bytes(vec![word as u8; if choice >= 248 { 17_000 } else { (choice / 16).into() }])
            }
            (Some("Byte"), _) => Field::Word(word & 0xFF),
            (Some("Short"), _) => Field::Word(word & 0xFFFF),
            (Some("Int" | "Float"), _) => Field::Word(word >> 32 | word & 3),
            (Some(_), _) => Field::Word(word),
            (None, Value::Array(fields)) => Field::Bytes(self.row(fields)?.split_off(4)),
            (None, _) => Field::Bytes(
                bytemuck::cast_slice(if choice % 2 == 0 { &[0u64][..] } else { &[1, 1, 0] }).to_vec(),
            ),
        })
    }

    fn row(&mut self, schema: &[Value]) -> Result<Vec<u8>> {
        let (fields, mut row) = (schema.iter().map(|it| self.field(it)).collect::<Result<Vec<_>>>()?, vec![]);
        push_row(&mut row, &fields);
        Ok(row)
    }

    /// An even number of rows, so that every other one can be a key row.
    pub fn batch(&mut self) -> Result<Vec<u8>> {
        let (schema, count) = (self.schema.clone(), 2 * self.choices.int_in_range(0..=8)?);
        Ok((0..count).map(|_| self.row(&schema)).collect::<Result<Vec<_>>>()?.concat())
    }
}
