//! Turns the analyser's rendering of a doc comment into safe HTML, and into plain text.

use regex::{Captures, Regex};
use std::sync::LazyLock;

/// A tag as Markdown's own formatting gives it, or else a lone `<`.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        </?(?:p|pre|code|em|strong|ul|ol|li|blockquote|h[1-6])> | <[bh]r\ /> | </a>
        | <code\ class="language-[\w,-]*"> | <ol\ start="\d+"> | <a\ href="https?://[^"<>]*">
        | <"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// A line of an example that rustdoc hides, after the tag that may start it.
static HIDDEN_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(^|<pre><code[^>]*>) *#( .*)?\n").expect("the pattern is valid")
});

/// Rendered Markdown, with every other tag turned into text, and examples as rustdoc shows them.
pub fn cleaned(html: &str) -> String {
    formatting_only(&HIDDEN_LINE.replace_all(html, "$1"))
}

/// The text of what [`cleaned`] returns.
pub fn plain_text(html: &str) -> String {
    let layout = |found: &Captures| match &found[0] {
        "<li>" => "- ",
        tag if tag == "</p>" || tag.starts_with("</h") => "\n",
        _ => "",
    };
    let mut text = TAG.replace_all(html, layout).into_owned();
    for (entity, sign) in [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&amp;", "&"),
    ] {
        text = text.replace(entity, sign);
    }
    text.replace("\n\n\n", "\n\n").trim().into()
}

fn formatting_only(html: &str) -> String {
    let keep_or_escape = |found: &Captures| match &found[0] {
        "<" => "&lt;".to_owned(),
        tag => tag.to_owned(),
    };
    TAG.replace_all(html, keep_or_escape).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_formatting_stays_live() {
        let formatting = r#"<p><code class="language-rust">a</code><hr /></p>"#;
        assert_eq!(formatting_only(formatting), formatting);
        for tag in [
            "<script>",
            "<img src=x onerror=f()>",
            "<p onclick=\"f()\">",
            "<a href=\"javascript:f()\">",
        ] {
            assert_eq!(formatting_only(tag), tag.replace('<', "&lt;"));
        }
    }
}
