//! Reads WebDAV's answers (RFC 4918, 13). Elements go by their local names, none of which two namespaces share here.

use quick_xml::{
    Reader,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};

const MAX_DEPTH: usize = 32;

#[derive(Default)]
pub struct Element {
    pub name: String,
    /// Its `name` attribute, which is the only one that CalDAV needs.
    pub label: Option<String>,
    pub text: String,
    pub children: Vec<Element>,
}

impl Element {
    fn new(tag: &BytesStart<'_>) -> Self {
        let label = tag.try_get_attribute("name").ok().flatten().map(|attribute| attribute.value.into_owned());
        Self { name: tag.local_name().as_ref().to_owned(), label, ..Self::default() }
    }

    /// `None` unless it is one whole document. Entities that it declares itself are not expanded.
    pub fn parse(document: &str) -> Option<Self> {
        let mut reader = Reader::from_str(document);
        reader.config_mut().expand_empty_elements = true;
        let mut open: Vec<Self> = vec![];
        loop {
            match (reader.read_event().ok()?, open.len()) {
                (Event::Start(_), MAX_DEPTH) | (Event::Eof, _) => return None,
                (Event::Start(tag), _) => open.push(Self::new(&tag)),
                (Event::End(_), 1) => return open.pop(),
                (Event::End(_), _) => {
                    let closed = open.pop()?;
                    open.last_mut()?.children.push(closed);
                }
                (Event::Text(text), 1..) => open.last_mut()?.text.push_str(&text),
                (Event::CData(text), 1..) => open.last_mut()?.text.push_str(&text),
                // Servers pass on what an event holds, and one character that XML forbids must not cost a calendar.
                (Event::GeneralRef(name), 1..) => match (name.resolve_char_ref(), resolve_xml_entity(&name)) {
                    (Ok(Some(character)), _) => open.last_mut()?.text.push(character),
                    (Ok(None), entity) => open.last_mut()?.text.push_str(entity?),
                    (Err(_), _) => {}
                },
                _ => {}
            }
        }
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn child(&self, name: &'static str) -> Option<&Self> {
        self.all(name).next()
    }

    pub fn text_of(&self, name: &'static str) -> Option<&str> {
        Some(self.child(name)?.text.trim()).filter(|text| !text.is_empty())
    }

    /// The code in a status line such as `HTTP/1.1 404 Not Found`.
    pub fn status(&self) -> Option<u16> {
        self.text_of("status")?.split_whitespace().nth(1)?.parse().ok()
    }

    /// Of a `response`: a property that the server found.
    pub fn property(&self, name: &'static str) -> Option<&Self> {
        let mut found = self.all("propstat").filter(|group| group.status() == Some(200));
        found.find_map(|group| group.child("prop")?.child(name))
    }

    pub fn property_text(&self, name: &'static str) -> Option<&str> {
        Some(self.property(name)?.text.trim()).filter(|text| !text.is_empty())
    }

    /// Of a `response`: the addresses in a property.
    pub fn hrefs(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.property(name).into_iter().flat_map(|property| property.all("href")).map(|href| href.text.trim())
    }
}
