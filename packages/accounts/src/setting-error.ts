/** Something that an operator must put right. Its message quotes no secret, so it may be logged. */
export class SettingError extends Error {
  override readonly name = "SettingError";
}
