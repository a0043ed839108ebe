//! Radicale, Xandikos or DAViCal on loopback, with one calendar for each user. It is killed when dropped.

use std::process::Stdio;

use tokio::process::{Child, Command};

use super::caldav::{PASSWORD, USER, send};

pub struct Real {
    pub url: String,
    pub calendar_url: String,
    _child: Child,
    _folder: tempfile::TempDir,
}

impl Real {
    pub async fn start(server: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (mut command, root, calendar) = match server {
            "radicale" => {
                std::fs::write(folder.path().join("users"), format!("{USER}:{PASSWORD}\n")).unwrap();
                let auth = "--auth-type=htpasswd --auth-htpasswd-filename=users --auth-htpasswd-encryption=plain";
                let line =
                    format!("radicale --config= --hosts=127.0.0.1:{port} --storage-filesystem-folder=data {auth}");
                (command(&line), "", "/ada/work/")
            }
            "xandikos" => {
                let line = format!("xandikos serve --defaults -d data -l 127.0.0.1 -p {port}");
                (command(&line), "", "/user/calendars/calendar/")
            }
            _ => {
                make_davical_database().await;
                (
                    with_postgres(&format!("php -S 127.0.0.1:{port} -t {DAVICAL}/htdocs")),
                    "/caldav.php",
                    "/ada/calendar/",
                )
            }
        };
        command.current_dir(folder.path()).env("HOME", folder.path()).kill_on_drop(true);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("the server is on PATH");
        let listens = async || {
            assert!(child.try_wait().unwrap().is_none(), "{server} has exited");
            tokio::net::TcpStream::connect(("127.0.0.1", port)).await.is_ok()
        };
        super::eventually("the server listens", listens).await;
        let url = format!("http://127.0.0.1:{port}{root}");
        let real = Self { calendar_url: format!("{url}{calendar}"), url, _child: child, _folder: folder };
        if server == "radicale" {
            send("MKCALENDAR", &real.calendar_url, "").await.ok();
        }
        real
    }
}

fn command(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

const DAVICAL: &str = "/usr/share/davical";

/// A command whose PostgreSQL is the tests' own.
fn with_postgres(line: &str) -> Command {
    let server = std::env::var("ALMANAC_TEST_POSTGRES").expect("ALMANAC_TEST_POSTGRES names a server");
    let (server, mut command) = (url::Url::parse(&server).unwrap(), command(line));
    command.env("PGHOST", server.host_str().unwrap()).env("PGUSER", server.username());
    command.env("PGPORT", server.port().unwrap_or(5432).to_string());
    command
}

/// Debian's settings for DAViCal name its database, so only one test can run it. Its users are ada and bo.
async fn make_davical_database() {
    let run = async |command: &mut Command| {
        let output = command.output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    run(&mut with_postgres("dropdb --if-exists --force davical")).await;
    run(&mut with_postgres(&format!("{DAVICAL}/dba/create-database.sh davical {PASSWORD}"))).await;
    // Each may see when the other is busy, and send them invitations, as DAViCal's own form would allow.
    let users = format!(
        "INSERT INTO usr (username, password, fullname, email)
         SELECT name, '**{PASSWORD}', name, name || '@example.org' FROM unnest(ARRAY['ada', 'bo']) AS name;
         INSERT INTO principal (type_id, user_no, displayname, default_privileges)
         SELECT 1, user_no, username, privilege_to_bits(ARRAY['read-free-busy', 'schedule-deliver'])
         FROM usr WHERE username <> 'admin';
         INSERT INTO collection (user_no, parent_container, dav_name, dav_etag, dav_displayname, is_calendar, resourcetypes)
         SELECT user_no, '/' || username || '/', '/' || username || '/calendar/', '-1', 'calendar', true,
                '<DAV::collection/><urn:ietf:params:xml:ns:caldav:calendar/>'
         FROM usr WHERE username <> 'admin'"
    );
    run(with_postgres("psql davical --command").arg(users)).await;
}
