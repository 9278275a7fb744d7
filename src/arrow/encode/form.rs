//! The forms in which a column's values can go into rows. Each is made while a row is written, so no array is copied.

use std::sync::Arc;

use arrow_schema::{DataType, Field, SortOptions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::arrow) enum Form {
    Plain,
    /// Only whether a value is null.
    Presence,
    /// A value that the operators order as Arrow orders the column's.
    ///
    /// The operators compare as Spark SQL does, which differs in two ways. Arrow orders floats by IEEE 754's total
    /// order, and a null inside a list or a struct goes to the same end as a null key.
    Comparable(SortOptions),
    /// A `UInt64` as the `Int64` with its bits. A row would hold it in a form that keeps its order, and not its sum.
    Signed,
    /// A `UInt64` as a `Float64`.
    Double,
}

/// What a field of a row holds: the number of a column, and the form of its values.
pub(in crate::arrow) type Source = (usize, Form);

impl Form {
    /// The first `count` columns as they are.
    pub(in crate::arrow) fn all_plain(count: usize) -> Vec<Source> {
        (0..count).map(|column| (column, Self::Plain)).collect()
    }

    /// The type that values of `data_type` have in this form.
    pub(in crate::arrow) fn type_of(self, data_type: &DataType) -> DataType {
        use DataType::*;
        match (self, data_type) {
            (Self::Presence, _) => Boolean,
            (Self::Signed, _) | (Self::Comparable(_), Float64) => Int64,
            (Self::Double, _) => Float64,
            (Self::Comparable(_), Float32) => Int32,
            (Self::Comparable(_), Dictionary(keys, values)) => {
                Dictionary(keys.clone(), self.type_of(values).into())
            }
            (Self::Comparable(_), Struct(fields)) => {
                struct_of(fields.iter().map(|field| self.type_of_child(field.data_type())))
            }
            (Self::Comparable(_), List(item) | LargeList(item) | FixedSizeList(item, _)) => {
                DataType::new_large_list(self.type_of_child(item.data_type()), true)
            }
            _ => data_type.clone(),
        }
    }

    /// As [`type_of`](Self::type_of), for the values in a list or a struct.
    pub(super) fn type_of_child(self, data_type: &DataType) -> DataType {
        let values = self.type_of(data_type);
        if self.flags_nulls() { struct_of([DataType::Boolean, values]) } else { values }
    }

    /// To the operators a nested null is the least value. Where it must be the greatest, a flag goes before each value.
    pub(super) fn flags_nulls(self) -> bool {
        matches!(self, Self::Comparable(options) if options.nulls_first == options.descending)
    }
}

fn struct_of(types: impl IntoIterator<Item = DataType>) -> DataType {
    DataType::Struct(types.into_iter().map(|it| Arc::new(Field::new("", it, true))).collect())
}
