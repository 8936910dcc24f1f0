// Tells the LMS that it may close its registration dialog.
(window.opener ?? window.parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*");
