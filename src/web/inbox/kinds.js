// The kinds of item, as people read them.

/** @type {Record<string, {icon: string, label: string}>} */
export const KINDS = {
  invitation: { icon: "agenda", label: "Invitations" },
  answer: { icon: "agenda", label: "Guests' answers" },
  meeting_changed: { icon: "agenda", label: "Changed meetings" },
  assigned: { icon: "me", label: "Assignments" },
  comment: { icon: "wiki", label: "Comments" },
  mention: { icon: "wiki", label: "Mentions" },
  reminder: { icon: "clock", label: "Reminders" },
  routine: { icon: "repeat", label: "Briefings and routines" },
  approval: { icon: "chat", label: "Approvals" },
  problem: { icon: "warning", label: "Problems" },
};
