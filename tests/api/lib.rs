//! A program written against a release keeps compiling.
//!
//! Each module uses every public item of one release, with the types, lifetimes and traits that it had there.
//! `generate.py` writes a module when a release is made, and it never changes afterwards. An error in one is a
//! break of the API.
#![allow(unused, deprecated, irrefutable_let_patterns, non_snake_case, clippy::all)]

macro_rules! implements {
    ($type:ty: $($bound:tt)+) => {
        const _: () = {
            fn check<T: $($bound)+>() {}
            fn of_type<'a>() {
                check::<$type>()
            }
        };
    };
}

mod release_5564828;
