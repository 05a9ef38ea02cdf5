//! What is wrong with one key of a destination.

pub struct Mistake {
    /// Below `[destinations.NAME]`, such as `["tls", "ca"]`.
    pub path: Vec<String>,
    pub problem: String,
}

impl Mistake {
    pub fn at(path: &[&str], problem: impl ToString) -> Self {
        Self {
            path: path.iter().map(ToString::to_string).collect(),
            problem: problem.to_string(),
        }
    }

    pub fn missing(key: &str) -> Self {
        Self::at(&[], format!("missing key `{key}`. Add it"))
    }
}
