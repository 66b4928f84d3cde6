//! Programs whose sizes are constants, so that the compiler works out what a launcher otherwise would.

use super::Generator;
use std::collections::BTreeMap;

impl Generator {
    /// One of the cases, and the function with the positive values of that case in place of their parameters.
    pub(super) fn with_constants(&mut self, cases: &str, function: &str) -> Option<(String, String)> {
        let case = cases.lines().nth(self.pick(&[1, 2, 3, 3]))?;
        let values: BTreeMap<_, _> = case.split(' ').filter_map(|word| word.split_once('=')).collect();
        let mut function = function.to_owned();
        for parameter in self.parameters.clone() {
            let (name, ty) = (parameter.name.as_str(), parameter.ty);
            let value: i64 = values[name].parse().ok()?;
            let is_extent = self.arrays.iter().any(|array| words(&array.declaration()).any(|word| word == name));
            if value <= 0 && is_extent {
                return None;
            }
            if value > 0 && self.chance(90) {
                let constant = if ty == "int" { value.to_string() } else { format!("(({ty}){value})") };
                let rest = function.replacen(&format!("{ty} {name}, "), "", 1);
                function = words(&rest).map(|word| if word == name { &constant } else { word }).collect();
            }
        }
        self.topics.insert("constant sizes");
        Some((format!("{case}\n"), function))
    }
}

/// The names and numbers of the text, and each character between them.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    text.as_bytes().chunk_by(move |a, b| is_in_word(a) && is_in_word(b)).map(|word| str::from_utf8(word).unwrap())
}
