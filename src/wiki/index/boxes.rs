//! The index's record of checkboxes. A page is on a list for each kind of box that it has, so that one person's open
//! boxes are found without looking at any other page.

use std::collections::BTreeSet;

use super::Index;
use crate::{
    db::{Tx, insert_rows, sql},
    error::Result,
    wiki::{
        doc::Checkbox,
        todos::{BoxFilter, BoxOwner, BoxedPage},
    },
};

#[derive(sqlx::FromRow)]
struct Row {
    number: i64,
    page_id: String,
    slug_id: String,
    space_id: String,
    space_slug: String,
    title: String,
    updated_at: String,
    boxes: String,
}

fn list_name(owner: &BoxOwner, is_ticked: Option<bool>) -> String {
    let state = is_ticked.map_or("all", |is_ticked| if is_ticked { "done" } else { "open" });
    match owner {
        BoxOwner::Anybody => state.to_owned(),
        BoxOwner::Nobody => format!("{state} for nobody"),
        BoxOwner::User(id) => format!("{state} for user {}", crate::text::fingerprint(id)),
    }
}

pub(super) async fn remove(tx: &mut Tx, number: i64) -> Result<()> {
    if sql("DELETE FROM wiki_boxes WHERE number = $1").bind(number).run(&mut *tx).await? > 0 {
        sql("DELETE FROM wiki_box_lists WHERE number = $1").bind(number).run(tx).await?;
    }
    Ok(())
}

pub(super) async fn store(tx: &mut Tx, number: i64, boxes: &[Checkbox]) -> Result<()> {
    if boxes.is_empty() {
        return Ok(());
    }
    let mut lists = BTreeSet::new();
    for checkbox in boxes {
        let users = checkbox.mentions.iter().cloned().map(BoxOwner::User);
        for owner in users.chain([BoxOwner::Anybody]).chain(checkbox.mentions.is_empty().then_some(BoxOwner::Nobody)) {
            lists.extend([None, Some(checkbox.is_ticked)].map(|state| list_name(&owner, state)));
        }
    }
    let row = vec![number.into(), serde_json::to_string(boxes)?.into()];
    insert_rows(tx, "wiki_boxes (number, boxes)", vec![row]).await?;
    let rows = lists.into_iter().map(|list| vec![list.into(), number.into()]).collect();
    insert_rows(tx, "wiki_box_lists (list, number)", rows).await
}

impl Index {
    /// The account's pages that have such a box, each with its number, from the number `highest` down.
    pub async fn pages_with_boxes(
        &self,
        filter: &BoxFilter,
        highest: i64,
        limit: usize,
    ) -> Result<Vec<(i64, BoxedPage)>> {
        // SQLite takes the tables of a cross join in the order given, and so starts from the list.
        let select = "SELECT lists.number, page_id, slug_id, space_id, space_slug, title, updated_at, boxes
                      FROM wiki_box_lists AS lists CROSS JOIN wiki_readers CROSS JOIN wiki_pages CROSS JOIN wiki_boxes
                      WHERE list = $1 AND reader = $2 AND lists.number <= $3 AND wiki_readers.number = lists.number
                      AND wiki_pages.number = lists.number AND wiki_boxes.number = lists.number";
        let select = sql(select).bind(list_name(&filter.owner, filter.is_ticked)).bind_all([self.reader, highest]);
        let select = select.push_some("AND space_id = $?", filter.space_id.as_ref());
        let mut pages = vec![];
        for row in select.push("ORDER BY lists.number DESC LIMIT $?", limit).all::<Row>(&self.db).await? {
            let Row { number, page_id, slug_id, space_id, space_slug, title, updated_at, boxes } = row;
            let boxes = serde_json::from_str(&boxes)?;
            pages.push((
                number,
                BoxedPage { page_id, slug_id, space_id, space_slug, title, updated_at, boxes, ..BoxedPage::default() },
            ));
        }
        Ok(pages)
    }
}
