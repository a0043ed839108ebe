//! A page's files. Each case also runs as `real::…`.

use std::io::Write;

use serde_json::{Value, json};

use crate::{
    support::{
        Daemon, Reply,
        docmost::{Docmost, cases, paragraph},
        each, has,
    },
    wiki::read,
};

cases![text_and_images_come_back_as_they_went, a_pdf_gives_its_text_or_a_clear_refusal];

async fn upload(daemon: &Daemon, page: &str, name: &str, bytes: impl Into<Vec<u8>>) -> Value {
    Reply::to(daemon.request(&format!("POST /api/v1/pages/{page}/attachments?name={name}")).body(bytes.into()))
        .await
        .ok()
}

async fn get(daemon: &Daemon, file: &Value) -> Reply {
    daemon.call("docmost_get_attachment", json!({ "attachment_id": file["attachment_id"] })).await
}

async fn text_and_images_come_back_as_they_went(wiki: &Docmost, daemon: &Daemon) {
    let page = wiki.add("Files", paragraph("See below.")).await;
    let wide: Vec<u8> = "\u{feff}Grüße\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let note = upload(daemon, &page, "note.txt", wide.clone()).await;
    assert_eq!(get(daemon, &note).await.ok()["content"], "Grüße\n");
    assert_eq!(upload(daemon, &page, "note.txt", wide).await["attachment_id"], note["attachment_id"]);
    let shown = read(daemon, &page).await;
    assert_eq!(each(&shown["attachments"], "name"), ["note.txt"]);
    assert_eq!(shown["content"].as_str().unwrap().matches("[note.txt]").count(), 1);
    assert!(shown["attachments"][0]["unused"].is_null());
    daemon.call("undo", json!({})).await.ok();
    let shown = read(daemon, &page).await;
    assert_eq!([&shown["content"], &shown["attachments"][0]["unused"]], [&json!("See below."), &json!(true)]);

    let rows = "a,line,of,a,table\n".repeat(3000);
    let form = reqwest::multipart::Form::new()
        .part("file", reqwest::multipart::Part::text(rows.clone()).file_name("rows.csv"));
    let table = Reply::to(daemon.request(&format!("POST /api/v1/pages/{page}/attachments")).multipart(form)).await.ok();
    let (mut whole, mut arguments) = (String::new(), json!({ "attachment_id": table["attachment_id"], "cursor": "" }));
    while !arguments["cursor"].is_null() {
        let mut part = daemon.call("docmost_get_attachment", arguments.clone()).await.ok();
        whole += part["content"].as_str().unwrap();
        arguments["cursor"] = part["next_cursor"].take();
    }
    assert_eq!(whole, rows);

    let image = upload(daemon, &page, "dot.png", *b"\x89PNG\r\n\x1a\n").await;
    let call = json!({ "name": "docmost_get_attachment", "arguments": { "attachment_id": image["attachment_id"] } });
    let content = daemon.mcp("tools/call", call).await["result"]["content"].take();
    assert_eq!(content[1], json!({ "type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png" }));
    get(daemon, &upload(daemon, &page, "large.png", vec![0; 3_750_001]).await).await.refused(413, "larger than");
    get(daemon, &upload(daemon, &page, "a.zip", *b"PK\x03\x04\xff\x00").await).await.refused(400, "is not a PDF");
    get(daemon, &json!({ "attachment_id": page })).await.refused(404, "`attachment_id`");
}

/// A one-page PDF that draws `content`. `trailer` is further entries of its trailer.
fn pdf(content: impl Iterator<Item = Vec<u8>>, trailer: &str) -> Vec<u8> {
    pdf_in_font("/Subtype /Type1 /BaseFont /Helvetica", content, trailer)
}

fn pdf_in_font(font: &str, content: impl Iterator<Item = Vec<u8>>, trailer: &str) -> Vec<u8> {
    let mut packed = flate2::write::ZlibEncoder::new(vec![], flate2::Compression::fast());
    content.for_each(|part| packed.write_all(&part).unwrap());
    let packed = packed.finish().unwrap();
    let head = format!("<< /Length {} /Filter /FlateDecode >>\nstream\n", packed.len());
    let key = "AB".repeat(32);
    let objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>".to_vec(),
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_vec(),
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>".to_vec(),
        [head.as_bytes(), &packed, b"\nendstream"].concat(),
        format!("<< /Type /Font {font} >>").into_bytes(),
        format!("<< /Filter /Standard /V 1 /R 2 /P -4 /O <{key}> /U <{key}> >>").into_bytes(),
    ];
    let (mut file, mut table) = (b"%PDF-1.4\n".to_vec(), "xref\n0 7\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{number} 0 obj\n").as_bytes(), &object, b"\nendobj\n"].concat());
    }
    let end = format!("{table}trailer\n<< /Size 7 /Root 1 0 R {trailer} >>\nstartxref\n{}\n%%EOF\n", file.len());
    [file, end.into_bytes()].concat()
}

async fn a_pdf_gives_its_text_or_a_clear_refusal(wiki: &Docmost, daemon: &Daemon) {
    let page = wiki.add("Files", paragraph("See below.")).await;
    let words = || std::iter::once(b"BT /F 12 Tf 72 720 Td (Ten days of leave) Tj ET".to_vec());
    let read = async |bytes: Vec<u8>| get(daemon, &upload(daemon, &page, "a.pdf", bytes).await).await;
    let whole = pdf(words(), "");
    read(whole[..whole.len() / 2].to_vec()).await.refused(400, "broken");
    read(pdf(words(), "/Encrypt 6 0 R /ID [<AB> <AB>]")).await.refused(400, "password");
    read(pdf(std::iter::once(vec![]), "")).await.refused(400, "scan");
    // It is small, and unpacks to more than the reader may use.
    read(pdf(std::iter::repeat_n(vec![b' '; 1 << 20], 300), "")).await.refused(413, "the PDF");
    has(&read(whole).await.ok()["content"], "[Page 1]\\nTen days of leave");
    let lines = b"BT /F 12 Tf 14 TL 72 720 Td (One) Tj (Two) ' 0 0 (Three) \" ET".to_vec();
    let quoted = read(pdf(std::iter::once(lines), "")).await.ok();
    assert_eq!(Vec::from_iter(quoted["content"].as_str().unwrap().split_whitespace().skip(2)), ["One", "Two", "Three"]);
    let unmapped = "/Subtype /Type0 /BaseFont /Own /Encoding /Identity-H /DescendantFonts [<< /Type /Font \
        /Subtype /CIDFontType2 /BaseFont /Own /CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> >>]";
    let glyphs = std::iter::once(b"BT /F 12 Tf 72 720 Td <003700480051000300470044005C0056> Tj ET".to_vec());
    has(&read(pdf_in_font(unmapped, glyphs, "")).await.ok()["warnings"], "garbled");
}

#[tokio::test]
async fn a_pdf_is_read_after_the_binary_has_been_replaced() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await;
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let binary = folder.path().join("almanac");
    std::fs::hard_link(env!("CARGO_BIN_EXE_almanac"), &binary).unwrap();
    let daemon = home.start(home.program(binary.to_str().unwrap(), &["serve"])).await;
    std::fs::remove_file(&binary).unwrap();
    std::fs::write(&binary, "another release").unwrap();
    let words = std::iter::once(b"BT /F 12 Tf 72 720 Td (Still here) Tj ET".to_vec());
    let file = upload(&daemon, &wiki.add("Files", paragraph("Text")).await, "a.pdf", pdf(words, "")).await;
    has(&get(&daemon, &file).await.ok()["content"], "Still here");
}

#[tokio::test]
async fn a_file_that_did_not_arrive_whole_is_not_put_on_its_page() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await;
    let (daemon, page) = (home.serve().await, wiki.add("Files", paragraph("Text")).await);
    wiki.state().file_limit = Some(1000);
    wiki.state().proxy_limit = Some(5000);
    for (size, cause) in [(1001, "stored only 1000 bytes"), (6000, "the file was refused as too large")] {
        let request = daemon.request(&format!("POST /api/v1/pages/{page}/attachments?name=a.txt"));
        Reply::to(request.body("x".repeat(size))).await.refused(413, cause);
        assert_eq!(read(&daemon, &page).await["content"], "Text");
    }
    upload(&daemon, &page, "a.txt", "x".repeat(1000)).await;
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn the_reported_pdfs_give_their_text() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await;
    let (daemon, page) = (home.serve().await, wiki.add("Files", paragraph("Text")).await);
    for (name, parts) in [
        ("width-ranges.pdf", &["The cap is 1250 euros."][..]),
        ("form.pdf", &["Robin Example", "2027-05-17"]),
        ("chinese.pdf", &["Office rules 2027", "会议室预订须提前三天"]),
        ("copy-protected.pdf", &["Copying is forbidden but reading is not"]),
    ] {
        let bytes = std::fs::read(format!("{}/../shared/reports/files/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let file = get(&daemon, &upload(&daemon, &page, name, bytes).await).await.ok();
        parts.iter().for_each(|part| has(&file["content"], part));
        assert!(file["warnings"].is_null(), "{file}");
    }
}
