//! Keys and types, read from the lists of numbers that `Keys.java` and `DataTypes.java` make.

use jni::Env;
use jni::objects::JIntArray;
use tungsten::sql::{DataType, KeyColumn, RowKey};

use crate::exception::Result;

/// The numbers come from our own Java classes, so one that is missing or unknown is our bug.
pub(super) struct Codes(std::vec::IntoIter<i32>);

impl Codes {
    pub(super) fn new(env: &Env<'_>, array: &JIntArray<'_>) -> Result<Self> {
        let mut codes = vec![0; array.len(env)?];
        array.get_region(env, 0, &mut codes)?;
        Ok(Self(codes.into_iter()))
    }

    pub(super) fn number(&mut self) -> usize {
        self.0.next().expect("the list is whole") as usize
    }

    pub(super) fn flag(&mut self) -> bool {
        self.number() != 0
    }

    pub(super) fn data_type(&mut self) -> DataType {
        match self.number() {
            0 => DataType::Null,
            1 => DataType::Byte,
            2 => DataType::Short,
            3 => DataType::Int,
            4 => DataType::Long,
            5 => DataType::Float,
            6 => DataType::Double,
            7 => DataType::LargeDecimal,
            8 => DataType::Bytes,
            9 => DataType::Struct((0..self.number()).map(|_| self.data_type()).collect()),
            10 => DataType::Array(Box::new(self.data_type())),
            code => panic!("no type has the code {code}"),
        }
    }

    pub(super) fn key(&mut self) -> Result<RowKey> {
        let (in_key_rows, fields, columns) = (self.flag(), self.number(), self.number());
        let column = |_| {
            KeyColumn::new(self.number(), self.data_type()).descending(self.flag()).nulls_last(self.flag())
        };
        let key = RowKey::new(fields, (0..columns).map(column))?;
        Ok(if in_key_rows { key.in_key_rows() } else { key })
    }
}
