//! From errors and panics to Java exceptions, which fail one task and never the JVM.

use jni::errors::ThrowRuntimeExAndDefault;
use jni::strings::JNIString;
use jni::{Env, EnvUnowned, jni_str};
use tungsten::Error;
use tungsten::internal::CorruptStream;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub(crate) enum Failure {
    Engine(Error),
    Corrupt(CorruptStream),
    Jni(jni::errors::Error),
    /// A call on something that is closed, or not yet started.
    NotOpen,
}

impl Failure {
    /// The failure as the engine's error, for a function that the engine calls.
    pub(crate) fn into_engine_error(self) -> Error {
        match self {
            Self::Engine(error) => error,
            other => Error::caller(format!("{other:?}")),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<jni::errors::Error> for Failure {
    fn from(error: jni::errors::Error) -> Self {
        Self::Jni(error)
    }
}

/// Runs the body of a native method. If it fails or panics, Java sees an exception.
pub(crate) fn guarded<'a, T: Default>(
    env: &mut EnvUnowned<'a>,
    body: impl FnOnce(&mut Env<'a>) -> Result<T>,
) -> T {
    env.with_env(|env| body(env).or_else(|failure| throw(env, failure).map(|()| T::default())))
        .resolve::<ThrowRuntimeExAndDefault>()
}

fn throw(env: &mut Env<'_>, failure: Failure) -> jni::errors::Result<()> {
    let (class, message) = match failure {
        Failure::Jni(error) => return Err(error),
        Failure::NotOpen => (jni_str!("java/lang/IllegalStateException"), "the handle is not open".into()),
        Failure::Corrupt(problem) => (jni_str!("java/io/IOException"), problem.to_string()),
        Failure::Engine(error) => {
            let class = match error {
                Error::BudgetTooSmall { .. } => jni_str!("dev/tungsten/spark/jni/Native$BudgetTooSmall"),
                Error::InvalidArgument(_) => jni_str!("java/lang/IllegalArgumentException"),
                _ => jni_str!("java/io/IOException"),
            };
            (class, error.to_string())
        }
    };
    env.throw_new(class, JNIString::from(message))
}
