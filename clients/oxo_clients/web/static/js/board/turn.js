// @ts-check
// The controls with which someone chooses a move, in a game or while trying moves in a replay.

import { NestedControls } from "./nested_turn.js";
import { OxoBoard } from "./oxo.js";
import { OxoControls } from "./oxo_turn.js";

/** @import { Extras, Frame, Turn } from "../types.js" */
/** @import { GameView } from "./view.js" */

/**
 * Whoever the controls belong to.
 * @typedef {object} Mover
 * @property {Frame} frame
 * @property {Turn | null} turn null unless a move is wanted now
 * @property {number} seat whose cards to show
 * @property {(move: string) => void} move
 * @property {() => void} show
 *
 * @typedef {{ advice?: string, controls?: unknown, extras: Extras }} Offer
 */

/**
 * @param {Mover} mover
 * @param {GameView} view
 */
export const controlsFor = (mover, { board }) =>
  board instanceof OxoBoard ? new OxoControls(mover, board) : new NestedControls(mover);
