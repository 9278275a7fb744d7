//! GROUP BY over Spark's rows through the public API, against a plain model.

mod budgets;
mod compound;
mod functions;
mod model;
mod partial;
mod random;
mod rows;
mod sorted;
