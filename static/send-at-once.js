// Saves the person a tap on their way back to an app.
document.getElementById("to-the-app").submit();
