// Addresses within the console.

// The sessions of a user, or of all; with an id, that one is open.
export const sessionsLink = (params) => `#sessions?${new URLSearchParams(Object.entries(params).filter(([, value]) => value))}`;
