//! The pieces of a page.

use super::percent;

/// Markup. Text gets into it only through `text`, which escapes it.
pub struct Html(pub String);

pub fn text(plain: &str) -> Html {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    Html(entities.iter().fold(plain.to_owned(), |text, (mark, entity)| text.replace(*mark, entity)))
}

pub fn element(name: &str, class: &str, children: impl IntoIterator<Item = Html>) -> Html {
    let class = if class.is_empty() { String::new() } else { format!(" class=\"{class}\"") };
    Html(format!("<{name}{class}>{}</{name}>", children.into_iter().map(|child| child.0).collect::<String>()))
}

/// Each column has a heading and a class.
pub fn grid(columns: &[(&str, &str)], rows: impl IntoIterator<Item = Vec<Html>>) -> Html {
    let head = element("tr", "", columns.iter().map(|(heading, class)| element("th", class, [text(heading)])));
    let row = |cells: Vec<Html>| {
        element("tr", "", cells.into_iter().zip(columns).map(|(cell, (_, class))| element("td", class, [cell])))
    };
    element("table", "", [element("thead", "", [head]), element("tbody", "", rows.into_iter().map(row))])
}

pub fn section(id: &str, title: &str, children: impl IntoIterator<Item = Html>) -> Html {
    Html(format!(
        "\n<section id=\"{id}\">{}{}</section>",
        element("h2", "", [text(title)]).0,
        children.into_iter().map(|child| child.0).collect::<String>()
    ))
}

/// Each part has a class and a share of the whole width.
pub fn bar(title: &str, parts: &[(&str, f64)]) -> Html {
    let spans = parts.iter().map(|(class, share)| {
        format!("<span class=\"{class}\" style=\"width:{}\"></span>", percent(share.clamp(0.0, 1.0), 1))
    });
    Html(format!("<div class=\"bar\" role=\"img\" title=\"{}\">{}</div>", text(title).0, spans.collect::<String>()))
}

pub fn paragraph(plain: &str) -> Html {
    element("p", "", [text(plain)])
}

pub fn list<'a>(items: impl IntoIterator<Item = &'a String>) -> Html {
    element("ul", "", items.into_iter().map(|item| element("li", "", [text(item)])))
}
