// @ts-check
// The objects that the web process makes for the page, in frames.py, turns.py and replays.py.
// Seats and the nested games' boards count from 0.

/**
 * A game's `newgame` message, or its record.
 * @typedef {object} About
 * @property {string} game_id
 * @property {string} game
 * @property {string[]} players
 * @property {(string | null)[]} [versions]
 * @property {number | null} [seat]
 * @property {boolean} [rated]
 * @property {string[][]} [layout]
 * @property {any} [rematch] for a player, the seek for the same game with the seats swapped
 * @property {string} [reason]
 *
 * @typedef {object} Limit
 * @property {number} [time_ms]
 * @property {number} [inc_ms]
 * @property {number} [movetime_ms]
 * @property {number} [nodes]
 *
 * @typedef {object} Info
 * @property {number} [score]
 * @property {number} [depth]
 * @property {number} [nodes]
 * @property {string[]} [pv]
 * @property {string} [string]
 *
 * @typedef {object} RecordFields
 * @property {string[]} moves
 * @property {(number | null)[]} times_ms
 * @property {(Info | null)[]} [info]
 * @property {Limit[]} [clock]
 * @property {number | null} winner
 * @property {string} [started]
 * @property {string} [commitment]
 * @property {string} [secret]
 *
 * @typedef {About & RecordFields} GameRecord
 */

/**
 * @typedef {(number | null)[]} Times
 *
 * @typedef {object} FrameFields
 * @property {number} ply
 * @property {number | null} seat who is to move, or null if the rules have ended the game
 * @property {string[]} rows
 * @property {string[]} latest the cells of the last turn that marked any
 * @property {Times} [time_ms] in a replay
 *
 * @typedef {object} NestedFields
 * @property {(number | null)[]} owners
 * @property {number[]} open
 * @property {number[]} closed
 * @property {number[][]} lines
 * @property {string} note why the move is free, or goes to a won board
 *
 * @typedef {object} OxoFields
 * @property {number[]} score
 * @property {number} target
 * @property {string[][]} cards
 * @property {string | null} dice
 * @property {[string, number | null][]} struck each line with its striker, or null if it is printed
 * @property {string[]} unstruck
 *
 * @typedef {FrameFields & NestedFields} NestedFrame
 * @typedef {FrameFields & OxoFields} OxoFrame
 * @typedef {FrameFields & Partial<NestedFields & OxoFields>} Frame
 */

/**
 * @typedef {object} Hints
 * @property {string} advice
 * @property {string[]} marks
 * @property {string[]} strikes
 * @property {Record<string, number>} gains how many OXOs a mark would make
 *
 * @typedef {object} OxoTurn
 * @property {string[]} legal
 * @property {string} roll_label
 * @property {string} symbol the one to try on a cell that takes no mark, to be told why not
 * @property {string} pick_advice
 * @property {Hints} pointed
 * @property {Hints} quiet
 *
 * @typedef {{ legal: string[], advice: string, sends: Record<string, number[]> }} NestedTurn
 * @typedef {{ legal: string[], random_roll?: string }} Turn
 */

/**
 * What a board shows beside its frame.
 * @typedef {object} Extras
 * @property {boolean} [isOver]
 * @property {boolean} [isActing] whether its viewer is to move
 * @property {string[]} [suggested] moves to draw as a suggestion
 * @property {Record<string, number[]>} [sends] for each legal cell, the boards open after it
 * @property {string[]} [offered] the marks to outline
 * @property {Record<string, number>} [gains]
 * @property {boolean} [hidesOxos]
 *
 * @typedef {{ headline: string, why: string, flagged?: number | null }} Verdict
 *
 * @typedef {object} Replay
 * @property {GameRecord} game
 * @property {Frame[]} frames
 * @property {number[]} movers
 * @property {Verdict} verdict
 * @property {string} overrun how a player was late, after a loss on time
 * @property {string | null} flaw
 */

export {};
