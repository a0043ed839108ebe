// The names of time zones. Browsers still give some that have been replaced.

/** @type {Record<string, string>} */
const RENAMED = {
  "Africa/Asmera": "Africa/Asmara",
  "America/Buenos_Aires": "America/Argentina/Buenos_Aires",
  "America/Catamarca": "America/Argentina/Catamarca",
  "America/Coral_Harbour": "America/Atikokan",
  "America/Cordoba": "America/Argentina/Cordoba",
  "America/Godthab": "America/Nuuk",
  "America/Indianapolis": "America/Indiana/Indianapolis",
  "America/Jujuy": "America/Argentina/Jujuy",
  "America/Louisville": "America/Kentucky/Louisville",
  "America/Mendoza": "America/Argentina/Mendoza",
  "Asia/Calcutta": "Asia/Kolkata",
  "Asia/Katmandu": "Asia/Kathmandu",
  "Asia/Rangoon": "Asia/Yangon",
  "Asia/Saigon": "Asia/Ho_Chi_Minh",
  "Atlantic/Faeroe": "Atlantic/Faroe",
  "Europe/Kiev": "Europe/Kyiv",
  "Pacific/Enderbury": "Pacific/Kanton",
  "Pacific/Ponape": "Pacific/Pohnpei",
  "Pacific/Truk": "Pacific/Chuuk",
};

/** @param {string} zone */
export const presentName = (zone) => RENAMED[zone] ?? zone;

/** @param {string} zone */
export const zoneInWords = (zone) => presentName(zone).replaceAll("_", " ");

export const deviceZone = () => presentName(Intl.DateTimeFormat().resolvedOptions().timeZone);

/** Every zone as an option, `chosen` among them. @param {string} chosen */
export function zoneOptions(chosen) {
  const zones = new Set([chosen, deviceZone(), "UTC", ...Intl.supportedValuesOf("timeZone")].map(presentName));
  return [...zones].sort().map((zone) => [zone, zoneInWords(zone)]);
}
