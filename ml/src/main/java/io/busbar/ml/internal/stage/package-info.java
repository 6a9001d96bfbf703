/**
 * Launches a fit's barrier stage from the driver, shares the cluster's slots with other jobs, and
 * resumes the stage after a pause or a failure. Start with {@code FitStage}; {@code SlotSharing}
 * decides when to pause.
 *
 * <p>It knows nothing of what the ranks compute. Of the estimators' packages it may use only {@code
 * data}.
 */
package io.busbar.ml.internal.stage;
