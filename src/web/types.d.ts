// What the API gives, as far as the page reads it. Only the type checker reads this file.

type Children = import("preact").ComponentChildren;
type Query = Record<string, string | number | boolean | undefined | string[]>;
type Topic = "changes" | "feeds" | "access" | "conversations" | "inbox";
type Typing = Event & { currentTarget: HTMLInputElement };

interface Me {
  name: string;
  email?: string;
  scope: "read" | "write";
  tools: string[];
  chat: boolean;
  chat_approval: "destructive" | "careful" | "every_write";
  timezone: string;
  work_start?: string;
  work_end?: string;
  work_days?: string[];
  built_in_only?: boolean;
  meeting_reminders?: string;
  reminder_minutes?: number;
  /** It is one text while it is being typed. */
  away_words?: string[] | string;
  docmost_linked?: boolean;
  docmost_expired?: boolean;
  public_url?: string;
  first_visit?: boolean;
  session?: string;
  demo?: boolean;
  version: string;
}

interface Person {
  email: string;
  name: string;
  timezone: string;
  me?: boolean;
}

interface Feed {
  name: string;
  account?: string;
  writable: boolean;
  default?: boolean;
  invitations?: boolean;
  state: "pending" | "ok" | "stale" | "failing";
  refreshed_at?: string;
  next_refresh?: string;
  events: number;
  last_error?: string;
  warnings?: string[];
}

interface CalendarEvent {
  uid: string;
  feed: string;
  title: string;
  start: string;
  end: string;
  all_day: boolean;
  occurrence_id?: string;
  busy: boolean;
  away?: boolean;
  response?: string;
  attendee_count?: number;
  location?: string;
  url?: string;
}

interface Attendee {
  name?: string;
  email?: string;
  status?: string;
  reached?: string;
  not_told?: string;
}

interface Conflict {
  person: string;
  reason: string;
  when: string;
  more?: number;
}

interface FullEvent extends CalendarEvent {
  description?: string;
  meeting_url?: string;
  organizer?: Attendee;
  attendees?: Attendee[];
  repeats?: string;
  own_clock?: string;
  alarm_minutes?: number[];
  tasks?: Task[];
  invitation?: boolean;
  warnings?: string[];
}

interface Task {
  id: number;
  title: string;
  status: "todo" | "in_progress" | "done" | "cancelled";
  priority: string;
  description?: string;
  due?: string;
  overdue?: boolean;
  area?: string;
  repeat?: string;
  repeat_means?: string;
  remind_at?: string;
  streak?: number;
  last_done?: string;
  event_title?: string;
  assignee?: string;
  created_by?: string;
  private?: boolean;
  todo_id?: string;
  page_id?: string;
  parent_id?: number;
  version?: string;
  comment_count?: number;
  comments?: TaskComment[];
  subtasks?: Task[];
  blocks?: { start: string; when: string }[];
  warnings?: string[];
}

interface TaskComment {
  author: string;
  at: string;
  text: string;
}

interface Todo {
  todo_id: string;
  text: string;
  title: string;
  url: string;
  section?: string;
  task_id?: number;
}

interface ImportReport {
  summary: string;
  format: string;
  columns?: { heading: string; field: string }[];
  added: number;
  tasks: { title: string; when?: string; area?: string; assignee?: string }[];
  problems?: string[];
  warnings?: string[];
}

interface Change {
  change_id: number;
  at: string;
  actor: string;
  surface: string;
  tool: string;
  summary: string;
  status: "pending" | "applied" | "failed" | "unknown";
  undoable: boolean;
  undone_by?: number;
}

interface Written {
  change_id?: number;
  clashes?: unknown[];
  conflicts?: Conflict[];
  invitations?: string;
  warnings?: string[];
}

interface Row {
  kind: "added" | "removed" | "same" | "gap" | "cut";
  field?: string;
  parameters?: Record<string, string>;
  text: string;
}

interface Preview {
  summary: string;
  target?: string;
  diff?: string;
  rows?: Row[];
  conflicts?: Conflict[];
  warnings?: string[];
}

interface Step {
  id: string;
  tool: string;
  arguments?: Record<string, unknown>;
  error?: string;
  unfinished?: boolean;
}

interface Approval {
  id: string;
  calls: (Step & { preview?: Preview; reasons?: string[] })[];
  approved?: boolean;
}

interface Passage {
  text: string;
  section?: string;
  /** That of the file in which it stands. */
  name?: string;
  comment_id?: string;
  author?: string;
}

interface Source {
  kind: "page" | "comment" | "attachment" | "event" | "task";
  title: string;
  url: string;
}

interface Message {
  role: "user" | "assistant";
  text?: string;
  citations?: { title: string; url: string }[];
  inferred?: boolean;
  stop_reason?: string;
  steps?: Step[];
  approvals?: Approval[];
  remarks?: { text: string; before: string }[];
  changes?: { change_id: number; summary: string; in_doubt?: boolean }[];
  sources?: Source[];
  more_sources?: number;
  error?: string;
}

interface Transcript {
  messages: Message[];
  approval?: Approval;
  running?: boolean;
}

interface InboxItem {
  id: number;
  kind: string;
  at: string;
  summary: string;
  text?: string;
  url: string;
  read: boolean;
  conversation_id?: string;
}

interface Routine {
  name: string;
  kind: "briefing" | "prompt";
  repeat: string;
  repeat_means: string;
  at: string;
  prompt?: string;
  may_write?: boolean;
  paused?: boolean;
  paused_because?: string;
  next_run?: string;
  last_run?: string;
  outcome?: string;
  detail?: string;
}

interface Channel {
  name: string;
  kind: string;
  host?: string;
  kinds?: string[];
  quiet_start?: string;
  quiet_end?: string;
  error?: string;
}
