//! The colours of the page and its pictures, as classes of `page.css`.

/// The class that colours a mapping.
pub fn colour(mapping: &str) -> &'static str {
    let axis =
        mapping.split(|c: char| !c.is_alphabetic()).find_map(|word| ["x", "y", "z"].into_iter().find(|&it| it == word));
    axis.unwrap_or(if matches!(mapping, "serial" | "host") { "ordered" } else { "x" })
}
